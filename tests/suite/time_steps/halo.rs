use std::fmt::Debug;

use gridwind::Axis::{self, Data, I, J, K};
use gridwind::Boundary::{self, Constant, Periodic, ZeroGradient};
use gridwind::ndarray::{self, ArrayD};
use gridwind::{Element, ErrorKind, Halo};

use super::{CRAMPED_BINDING, devices, scrambled};

/// Fills one dimension plane by plane, as `numpy.pad` does.
fn pad<T: Copy>(array: &mut ArrayD<T>, dimension: usize, inside: [usize; 2], rule: Rule<T>) {
    let (axis, [first, length]) = (ndarray::Axis(dimension), inside);
    for index in (0..array.len_of(axis)).filter(|index| !(first..first + length).contains(index)) {
        let distance = index as isize - first as isize;
        let twin = match rule {
            Rule::Wrap => distance.rem_euclid(length as isize),
            _ => distance.clamp(0, length as isize - 1),
        };
        let mut plane = array.index_axis(axis, first + twin as usize).to_owned();
        if let Rule::Value(value) = rule {
            plane.fill(value);
        }
        array.index_axis_mut(axis, index).assign(&plane);
    }
}

#[derive(Clone, Copy, Debug)]
enum Rule<T> {
    Wrap,
    Edge,
    Value(T),
}

impl<T: Element> Rule<T> {
    fn boundary(self) -> Boundary {
        match self {
            Self::Wrap => Periodic,
            Self::Edge => ZeroGradient,
            Self::Value(value) => Constant(value.into()),
        }
    }
}

fn check<T: Element + PartialEq + Debug>(
    start: &ArrayD<T>,
    dims: &[Axis],
    [origin, domain]: [[usize; 3]; 2],
    rules: [Option<Rule<T>>; 3],
) {
    let (mut expected, mut halo) = (start.clone(), Halo::new().origin(origin).domain(domain));
    for (n, axis) in [I, J, K].into_iter().enumerate() {
        let Some(rule) = rules[n] else { continue };
        halo = halo.along(axis, rule.boundary());
        if let Some(dimension) = dims.iter().position(|&found| found == axis) {
            pad(&mut expected, dimension, [origin[n], domain[n]], rule);
        }
    }
    for device in devices() {
        let grid = device.storage(start.shape()).dims(dims.iter().copied());
        let [before, field, after] = [(); 3].map(|()| grid.from_array(start).unwrap());
        field.fill_halo(&halo).unwrap();
        assert_eq!(field.to_array::<T, _>().unwrap(), expected, "{device}: {dims:?} {rules:?}");
        for neighbour in [before, after] {
            assert_eq!(neighbour.to_array::<T, _>().unwrap(), start);
        }
    }
}

#[test]
fn every_mixture_of_boundaries_fills_like_padding() {
    let start = scrambled(&[9, 8, 7], |n| n as f64);
    let rules = |value| [None, Some(Rule::Wrap), Some(Rule::Edge), Some(Rule::Value(value))];
    for i in rules(0.1) {
        for j in rules(0.2) {
            for k in rules(0.3) {
                check(&start, &[I, J, K], [[2, 1, 3], [4, 5, 3]], [i, j, k]);
            }
        }
    }
}

#[test]
fn a_halo_may_be_wider_than_the_domain_or_absent_on_one_side() {
    let start = scrambled(&[13, 9, 4], |n| n as i32);
    check(&start, &[I, J, K], [[5, 7, 0], [2, 1, 3]], [Some(Rule::Wrap); 3]);
}

#[test]
fn every_type_and_kind_of_field_is_filled() {
    fn with<T: Element + PartialEq + Debug>(element: fn(i64) -> T) {
        let rules = [Some(Rule::Wrap), Some(Rule::Value(element(-7 << 33 | 5))), Some(Rule::Edge)];
        let kinds: [&[Axis]; 6] =
            [&[I], &[J], &[K], &[J, I], &[K, Data(0), I], &[I, J, K, Data(0), Data(1)]];
        for dims in kinds {
            let start = scrambled(&[6, 5, 5, 2, 3][..dims.len()], element);
            check(&start, dims, [[1, 2, 1], [3, 2, 3]], rules);
        }
    }
    with(|n| n % 2 == 0);
    with(|n| n as i8);
    with(|n| n);
    with(|n| n as f32);
}

#[test]
fn a_field_above_the_binding_limit_is_filled_from_its_far_side() {
    let start = scrambled(&[21, 70, 5], |n| n as f64);
    assert!(start.len() as u64 * 8 > 3 * CRAMPED_BINDING);
    for j in [Rule::Wrap, Rule::Edge, Rule::Value(1.5)] {
        for rows in [[3, 64], [30, 25]] {
            let place = [[3, rows[0], 1], [15, rows[1], 3]];
            check(&start, &[I, J, K], place, [Some(Rule::Wrap), Some(j), Some(Rule::Edge)]);
        }
    }
}

#[test]
fn the_origin_of_a_storage_says_where_its_halo_is() {
    let start = scrambled(&[11, 8], |n| n as f32);
    let mut expected = start.clone();
    pad(&mut expected, 0, [3, 5], Rule::Wrap);
    pad(&mut expected, 1, [1, 6], Rule::Wrap);
    for device in devices() {
        let field = device.storage([11, 8]).origin([3, 1]).from_array(&start).unwrap();
        let version = field.version();
        field.fill_halo(&Halo::periodic([I, J, K])).unwrap();
        assert_eq!(field.to_array::<f32, _>().unwrap(), expected);
        assert!(field.version() > version);
    }
}

#[test]
fn a_halo_that_makes_no_sense_is_refused() {
    let field = devices()[1].storage([6, 6, 2]).origin([1, 3, 0]).zeros::<i32>().unwrap();
    for (halo, cause) in [
        (Halo::periodic([K]), "origin along K is 0"),
        (Halo::periodic([J]), "a domain of 0 points"),
        (Halo::periodic([I]).domain([6, 1, 1]), "does not fit its 6"),
        (Halo::periodic([I]).domain([usize::MAX, 1, 1]), "does not fit its 6"),
        (Halo::periodic([Data(0)]), "data dimension"),
        (Halo::new().along(I, Constant(0.5.into())), "cannot hold 0.5"),
    ] {
        let error = field.fill_halo(&halo).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Storage);
        assert!(error.to_string().contains(cause), "{error}");
    }
    let wide = devices()[3].storage([5000, 3]).origin([1, 1]).zeros::<f32>().unwrap();
    assert_eq!(wide.fill_halo(&Halo::periodic([I])).unwrap_err().kind(), ErrorKind::TooLarge);
}
