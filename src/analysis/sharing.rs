//! Cuts a call whose arguments share elements in a way that no [`Alias`](super::Alias) describes.
//!
//! Within a piece, nothing touches through one argument what has been written through another. So
//! the piece gives the execution model's result if the arguments that it only reads are copied first.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::body::Body;
use super::extents::narrow;
use super::step::{Action, Stage, Step};
use crate::ir::{Cuboid, Diagnostic, FieldId, Fields, K, Order, Role};

/// A box of one field.
pub(crate) type Cells = (FieldId, Cuboid);

/// Boxes round what some steps do to each field that has memory.
#[derive(Clone, Default)]
pub(crate) struct Footprint {
    pub touched: BTreeMap<FieldId, Cuboid>,
    pub written: BTreeMap<FieldId, Cuboid>,
}

type Overlap<'a> = &'a dyn Fn(Cells, Cells) -> bool;

impl Footprint {
    pub fn of<'a>(steps: impl IntoIterator<Item = &'a Step>, fields: &Fields) -> Self {
        let mut all = Self::default();
        for step in steps {
            for touch in step.touches.iter().filter(|touch| fields[touch.field].is_argument()) {
                let Some(cells) = touch.cells(&step.points, fields[touch.field].axes).hull() else {
                    continue;
                };
                include(&mut all.touched, (touch.field, cells));
                if touch.writes {
                    include(&mut all.written, (touch.field, cells));
                }
            }
        }
        all
    }

    fn joined(&self, other: &Self) -> Self {
        let mut both = self.clone();
        entries(&other.touched).for_each(|cells| include(&mut both.touched, cells));
        entries(&other.written).for_each(|cells| include(&mut both.written, cells));
        both
    }

    /// Two fields, through the first of which it writes some of `boxes` of the second.
    fn meets(&self, boxes: &BTreeMap<FieldId, Cuboid>, overlap: Overlap) -> Option<[FieldId; 2]> {
        let mut pairs = entries(&self.written).flat_map(|a| entries(boxes).map(move |b| (a, b)));
        pairs.find(|&(a, b)| a.0 != b.0 && overlap(a, b)).map(|(a, b)| [a.0, b.0])
    }

    /// Whether it writes any of these `cells` through another field.
    pub fn overwrites(&self, cells: Cells, overlap: Overlap) -> bool {
        self.meets(&BTreeMap::from([cells]), overlap).is_some()
    }
}

fn entries(boxes: &BTreeMap<FieldId, Cuboid>) -> impl Iterator<Item = Cells> {
    boxes.iter().map(|(&field, &cells)| (field, cells))
}

fn include(boxes: &mut BTreeMap<FieldId, Cuboid>, (field, cells): Cells) {
    boxes.entry(field).and_modify(|known| *known = known.hull(cells)).or_insert(cells);
}

struct Cutter<'a> {
    fields: &'a Fields,
    overlap: Overlap<'a>,
    pieces: Vec<Vec<Stage>>,
    /// Of the last piece.
    footprint: Footprint,
}

impl Cutter<'_> {
    fn add(&mut self, unit: Stage) -> Result<(), Diagnostic> {
        let own = Footprint::of(&unit.steps, self.fields);
        let reads_first = matches!(&unit.steps[..], [Step { action: Action::Assign(..), .. }])
            && (unit.order == Order::Parallel || unit.levels.clone().count() == 1);
        if let Some(pair) = own.meets(&own.touched, self.overlap).filter(|_| !reads_first) {
            return self.take_apart(unit, pair);
        }
        let both = self.footprint.joined(&own);
        let conflict = self.footprint.meets(&own.touched, self.overlap);
        self.footprint = match conflict.or_else(|| both.meets(&both.written, self.overlap)) {
            Some(_) => {
                self.pieces.push(Vec::new());
                own
            }
            None => both,
        };
        self.pieces.last_mut().expect("there is always an open piece").push(unit);
        Ok(())
    }

    /// Into its steps on each level.
    fn take_apart(&mut self, unit: Stage, pair: [FieldId; 2]) -> Result<(), Diagnostic> {
        let mut levels: Vec<_> = unit.levels.clone().collect();
        if unit.order == Order::Parallel || (levels.len(), unit.steps.len()) == (1, 1) {
            let [a, b] = pair.map(|field| &self.fields[field].name);
            let message = format!(
                "`{a}` and `{b}` share elements, and this loop writes one and uses the other"
            );
            let error = Diagnostic::error(unit.steps[0].span, message);
            return Err(error.note("the passes of its points have no order; pass a copy of one"));
        } else if unit.order == Order::Backward {
            levels.reverse();
        }
        for levels in levels.into_iter().map(|level| level..level + 1) {
            for mut step in unit.steps.iter().cloned() {
                step.confine(Cuboid::ALL.with(K, levels.clone()));
                if !step.points.is_empty() {
                    self.add(Stage {
                        order: unit.order,
                        levels: levels.clone(),
                        steps: vec![step],
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// The pieces in order. `overlap` tells whether two boxes of different arguments share an element.
/// Temporaries that outlive a piece become arguments of `body`, and of them all.
pub(crate) fn cut(body: &mut Body, overlap: Overlap) -> Result<Vec<Body>, Diagnostic> {
    let mut cutter = Cutter {
        fields: &body.fields,
        overlap,
        pieces: vec![Vec::new()],
        footprint: <_>::default(),
    };
    for (Stage { order, levels, .. }, steps) in body.units() {
        cutter.add(Stage { order: *order, levels: levels.clone(), steps: steps.to_vec() })?;
    }
    let (pieces, mut first_use) = (cutter.pieces, FxHashMap::default());
    for (number, stages) in pieces.iter().enumerate() {
        for touch in stages.iter().flat_map(|stage| &stage.steps).flat_map(|step| &step.touches) {
            let field = &mut body.fields[touch.field];
            if *first_use.entry(touch.field).or_insert(number) != number && !field.is_argument() {
                field.role = Role::Stored;
            }
        }
    }
    let piece = |mut stages: Vec<Stage>| {
        // What stores to an argument does so all over its bounds.
        for step in stages.iter_mut().flat_map(|stage| &mut stage.steps) {
            let stores = step.writes().any(|it| body.fields[it.field].role == Role::Stored);
            step.points.hull().filter(|_| stores).into_iter().for_each(|hull| step.confine(hull));
        }
        let mut piece = Body { domain: body.domain, fields: body.fields.clone(), stages };
        narrow(&mut piece)?;
        piece.validate_after("cutting");
        Ok(piece)
    };
    pieces.into_iter().map(piece).collect()
}
