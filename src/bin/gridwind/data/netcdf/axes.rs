//! Which of I, J and K a dimension runs along.

use gridwind::Axis;
use netcdf_reader::NcVariable;

use super::elements::word;

/// In lower case, and without the [endings](stems) of numbered and staggered dimensions.
const USUAL_NAMES: [(Meaning, &str); 4] = [
    (
        Meaning::Along(Axis::I),
        "i x ni nx xc xf xh xt xu xaxis xdim xi lon long longitude nlon rlon srlon slon \
         west_east grid_x grid_xt easting cell cells ncells",
    ),
    (
        Meaning::Along(Axis::J),
        "j y nj ny yc yf yh yt yv yaxis ydim eta_rho eta_u eta_v eta_psi lat latitude nlat rlat \
         srlat slat south_north grid_y grid_yt northing",
    ),
    (
        Meaning::Along(Axis::K),
        "k z nk nz zc zf zh zt zw zaxis lev level levels nlev ilev klev mlev plev layer layers \
         height alt altitude depth pressure hybrid nhym nhyi bottom_top pfull phalf s_rho s_w \
         model_level model_level_number pressure_level half_level full_level isobaricinhpa \
         generalvertical generalverticallayer soil_layers",
    ),
    (Meaning::Time, "time times valid_time time_counter"),
];

const STAGGERINGS: &str = "stag staggered half full interface interfaces face faces edge edges \
                           center centre mid rho psi u v w t c f h p";

const STANDARD_NAMES: [(Meaning, &str); 4] = [
    (Meaning::Along(Axis::I), "longitude grid_longitude projection_x_coordinate"),
    (Meaning::Along(Axis::J), "latitude grid_latitude projection_y_coordinate"),
    (Meaning::Along(Axis::K), "air_pressure altitude depth height model_level_number"),
    (Meaning::Time, "time"),
];

const UNITS: [(Meaning, &str); 3] = [
    (Meaning::Along(Axis::I), "degrees_east degree_east degrees_e degree_e degreese degreee"),
    (Meaning::Along(Axis::J), "degrees_north degree_north degrees_n degree_n degreesn degreen"),
    (Meaning::Along(Axis::K), "pa hpa kpa bar mbar millibar millibars mb dbar decibar atm"),
];

const AXIS_LETTERS: [(Meaning, &str); 4] = [
    (Meaning::Along(Axis::I), "x"),
    (Meaning::Along(Axis::J), "y"),
    (Meaning::Along(Axis::K), "z"),
    (Meaning::Time, "t"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Along(Axis),
    Time,
}

/// The dimensions that `--dims` names. An axis has several if fields are staggered.
#[derive(Clone, Default)]
pub struct Dims(pub Vec<(Axis, String)>);

impl Dims {
    pub fn axis_of(&self, dimension: &str) -> Option<Axis> {
        self.0.iter().rfind(|(_, name)| name == dimension).map(|(axis, _)| *axis)
    }

    /// By `--dims`, or else by the coordinate among `variables`, or else by the name.
    pub fn meaning(&self, dimension: &str, variables: &[NcVariable]) -> Option<Meaning> {
        let named = |name| self.axis_of(name).map(Meaning::Along);
        let coordinate = variables.iter().find(|it| it.is_coordinate_variable_for(dimension));
        named(dimension)
            .or_else(|| stems(dimension).find_map(named))
            .or_else(|| by_attributes(coordinate?))
            .or_else(|| stems(&dimension.to_lowercase()).find_map(|it| look_up(&USUAL_NAMES, it)))
    }
}

fn look_up(table: &[(Meaning, &str)], word: &str) -> Option<Meaning> {
    table.iter().find(|(_, words)| words.split(' ').any(|it| it == word)).map(|row| row.0)
}

/// The name, and what is left of it as endings go: `height_2`, `level1`, `west_east_stag`.
fn stems(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| {
        let unnumbered = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
        if unnumbered != *name {
            return Some(unnumbered);
        }
        let (stem, ending) = name.rsplit_once('_')?;
        STAGGERINGS.split(' ').any(|it| it == ending).then_some(stem)
    })
}

/// As CF identifies coordinates. `cartesian_axis` is FV3's word for `axis`.
fn by_attributes(coordinate: &NcVariable) -> Option<Meaning> {
    let by = |attribute, table: &[_]| look_up(table, &word(coordinate, attribute)?);
    let holds =
        |attribute, test: fn(&str) -> bool| word(coordinate, attribute).is_some_and(|it| test(&it));
    let is_parametric = |name: &str| {
        (name.starts_with("atmosphere_") || name.starts_with("ocean_"))
            && name.contains("_coordinate")
    };
    let is_vertical =
        holds("positive", |it| it == "up" || it == "down") || holds("standard_name", is_parametric);
    by("axis", &AXIS_LETTERS)
        .or_else(|| by("cartesian_axis", &AXIS_LETTERS))
        .or_else(|| by("standard_name", &STANDARD_NAMES))
        .or_else(|| by("units", &UNITS))
        .or(is_vertical.then_some(Meaning::Along(Axis::K)))
        .or(holds("units", |it| it.contains(" since ")).then_some(Meaning::Time))
}
