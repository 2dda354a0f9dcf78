//! The tables that all kernels of a plan add to.

use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, Phase};
use super::request::Request;
use crate::analysis::Body;
use crate::ir::{Axes, Cuboid, FieldId, Fields, FileId, I, J, K, Span};
use crate::plan::{Buffer, BufferId, Buffers, CommentId, Fault, FaultId, Home, Layout, Width};

/// The elements that each field has, or would have if it were stored.
pub(super) type Boxes = FxHashMap<FieldId, Cuboid>;

pub(super) struct Planner<'a> {
    pub request: &'a Request<'a>,
    pub fields: Fields,
    pub boxes: Boxes,
    pub buffers: Buffers,
    pub buffer_of: FxHashMap<FieldId, BufferId>,
    /// The fields whose buffers hold something by now.
    filled: FxHashSet<FieldId>,
    view_of: FxHashMap<(BufferId, Width), BufferId>,
    pub faults: IndexVec<FaultId, Fault>,
    code_of: FxHashMap<Fault, FaultId>,
    pub comments: IndexVec<CommentId, String>,
    comment_of: FxHashMap<(FileId, usize), CommentId>,
}

impl<'a> Planner<'a> {
    pub fn new(body: &Body, request: &'a Request<'a>) -> Self {
        let (boxes, buffer_of, filled, view_of, code_of, comment_of) = Default::default();
        let (buffers, faults, comments) = Default::default();
        let mut planner = Self {
            request,
            fields: body.fields.clone(),
            boxes,
            buffers,
            buffer_of,
            filled,
            view_of,
            faults,
            code_of,
            comments,
            comment_of,
        };
        for ((id, field), reach) in body.fields.iter_enumerated().zip(body.reach()) {
            let Some(&Some(argument)) = request.shape.arguments.get(id) else {
                planner
                    .boxes
                    .extend(reach.of_temporary(field, body.domain[K]).map(|extent| (id, extent)));
                continue;
            };
            let extent = Cuboid::of_size(argument.layout.size.map(|size| size as i64));
            planner.boxes.insert(id, extent.shifted(argument.origin.map(|at| -at)));
            let buffer =
                planner.add_buffer(id, argument.layout, argument.origin, Home::Argument(id));
            planner.buffer_of.insert(id, buffer);
            planner.filled.insert(id);
        }
        planner
    }

    /// Finds the boxes of the temporaries that grouping has added.
    pub fn bound_additions(&mut self, phases: &[Phase]) {
        for task in phases.iter().flat_map(|phase| &phase.drafts).flat_map(Draft::tasks) {
            for (write, hull) in task.step.writes().zip(task.step.points.hull()) {
                self.boxes.entry(write.field).or_insert(hull);
            }
        }
    }

    fn add_buffer(
        &mut self,
        field: FieldId,
        layout: Layout,
        origin: [i64; 3],
        home: Home,
    ) -> BufferId {
        let (name, dtype) = (self.fields[field].name.clone(), self.fields[field].dtype.widened());
        self.buffers.push(Buffer { name, dtype, layout, origin, home, width: Width::One })
    }

    /// A buffer on the stack, whose place there is settled later.
    fn on_stack(&mut self, field: FieldId, extent: Cuboid) -> BufferId {
        let (size, origin) =
            ([I, J, K].map(|axis| extent.len(axis) as usize), extent.start.map(|start| -start));
        let declared = &self.fields[field];
        let aligned = origin[I].rem_euclid(1 << 16) as usize;
        let layout =
            Layout::padded(declared.axes, size, declared.components(), aligned, declared.dtype);
        self.add_buffer(field, layout, origin, Home::Stack { segment: 0, offset: 0 })
    }

    /// Gives `field` a buffer, unless it has one.
    pub fn reserve(&mut self, field: FieldId) {
        if !self.buffer_of.contains_key(&field) {
            let buffer = self.on_stack(field, self.boxes[&field]);
            self.buffer_of.insert(field, buffer);
        }
    }

    /// The memory of the argument in `buffer`, accessed at another width.
    pub fn view(&mut self, buffer: BufferId, width: Width) -> BufferId {
        *self
            .view_of
            .entry((buffer, width))
            .or_insert_with(|| self.buffers.push(Buffer { width, ..self.buffers[buffer].clone() }))
    }

    /// From now on the outputs of `draft` hold values.
    pub fn expect(&mut self, draft: &Draft) {
        draft.outputs.iter().for_each(|&field| self.reserve(field));
        self.filled.extend(&draft.outputs);
    }

    pub fn filled_buffer(&self, field: FieldId) -> Option<BufferId> {
        self.filled.contains(&field).then(|| self.buffer_of[&field])
    }

    fn levels(&self, field: FieldId) -> Range<i64> {
        self.boxes.get(&field).map_or(0..1, |extent| extent.range(K))
    }

    /// A column of `field` on the stack for each point of `grid`, where neighbouring invocations
    /// have neighbouring words.
    pub fn stacked_columns(&mut self, field: FieldId, grid: Cuboid) -> BufferId {
        self.on_stack(field, grid.with(K, self.levels(field)))
    }

    /// So many `columns` of `field` side by side, in an array of the kernel's own.
    pub fn local_columns(&mut self, field: FieldId, columns: usize, home: Home) -> BufferId {
        let (declared, levels) = (&self.fields[field], self.levels(field));
        let axes = Axes([home == Home::Workgroup, false, declared.axes.has(K)]);
        let size = [columns, 1, (levels.end - levels.start) as usize];
        let layout = Layout::dense(axes, size, declared.components());
        self.add_buffer(field, layout, [0, 0, -levels.start], home)
    }

    pub fn fault(&mut self, fault: Fault) -> FaultId {
        *self.code_of.entry(fault).or_insert_with(|| self.faults.push(fault))
    }

    /// The comment that names the line of `span`.
    pub fn comment(&mut self, span: Span) -> CommentId {
        let sources = self.request.sources;
        let (line, _) = sources.line(span);
        *self.comment_of.entry((span.file, line)).or_insert_with(|| {
            let file =
                std::path::Path::new(sources.name(span.file)).file_name().unwrap_or_default();
            self.comments.push(format!(
                "{}:{line}: {}",
                file.to_string_lossy().escape_debug(),
                sources.excerpt(span)
            ))
        })
    }
}
