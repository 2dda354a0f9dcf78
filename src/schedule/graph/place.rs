//! Puts the nodes of a graph in order, and work that only one side of a selection needs into a
//! branch. That is how `if`, regions and intervals come to cost nothing where they do not apply.
//!
//! Assumes that the graph's loops are closed, and that a node without an effect does no harm where
//! it is not needed. Guarantees that each live node is defined once, before its uses; that stores
//! keep their order with each other and with pinned loads; and that each store is under exactly its
//! tests.

use std::collections::VecDeque;

use index_vec::IndexSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::Liveness;
use super::{Effect, Graph, MOST_BRANCH_DEPTH};
use crate::ir::Op;
use crate::plan::{Code, Instruction, Statement, Test, ValueId};
use crate::schedule::cost::Costs;

/// Less work than this is cheaper done everywhere than behind a branch.
const LEAST_BRANCH_COST: u64 = 12;

/// So that a branch stays in one piece, this many nodes per node of it may be computed early.
const MOST_MOVED_NODES: usize = 16;

/// The tests under which a node is needed, outermost first.
type Context = Vec<Test>;

/// Places one block at a time, in two steps.
///
/// Going backwards, each node gets the [`Context`] that all its uses share: in
/// `select(c, exp(x), x)` the `exp` has `[(c, true)]`, and `x` has none. Going forwards, the nodes
/// whose contexts share their next test become a branch, for as long as their inputs are placed and
/// no store or pinned load would change sides. A context only says where a value is used, so a
/// branch that is not worth having may be flattened, unless it has an effect.
struct Placer<'a> {
    graph: &'a Graph,
    live: &'a IndexSlice<ValueId, [bool]>,
    /// `None` if only stores are conditional.
    costs: Option<Costs>,
}

/// The nodes of one loop body, or of the kernel, while they are being placed.
#[derive(Default)]
struct Block {
    contexts: FxHashMap<ValueId, Context>,
    inputs: FxHashMap<ValueId, Vec<ValueId>>,
    /// For each node that must stay in order, how many such nodes and how many stores precede it.
    ranks: FxHashMap<ValueId, (usize, usize)>,
}

/// Nodes that share a test, and the unconditional ones that must precede them.
#[derive(Default)]
struct Branch {
    before: Vec<ValueId>,
    group: Vec<ValueId>,
}

/// The nodes that are placed so far.
#[derive(Default)]
struct Progress {
    pending: FxHashSet<ValueId>,
    ordered: usize,
    stores: usize,
}

impl Graph {
    /// `costs` decide which branches are worth having. Without them, only stores are conditional.
    pub fn place(mut self, liveness: &Liveness, costs: Option<Costs>) -> Code {
        for effect in self.effects.values_mut() {
            if let Effect::Loop { header, .. } = effect {
                header.carried.retain(|carried| liveness.live[carried.value]);
            }
        }
        let body = Placer { graph: &self, live: &liveness.live, costs }.block(&self.outermost, &[]);
        Code { values: self.values, body }
    }
}

impl Placer<'_> {
    /// Every value that `id` needs, including those that its loop needs from outside.
    fn inputs(&self, id: ValueId) -> Vec<ValueId> {
        match self.graph.effects.get(&id) {
            None => self.graph.values[id]
                .instruction
                .operands()
                .iter()
                .chain(self.graph.loop_of.get(&id))
                .copied()
                .collect(),
            Some(Effect::Store { place, values, tests }) => tests
                .iter()
                .map(|test| test.0)
                .chain(values.iter().copied())
                .chain([place.index])
                .collect(),
            Some(Effect::Barrier) => Vec::new(),
            Some(Effect::Loop { header, body }) => {
                let inner = body
                    .iter()
                    .filter(|&&node| self.live[node])
                    .flat_map(|&node| self.inputs(node));
                let carried =
                    header.carried.iter().flat_map(|carried| [carried.first, carried.next]);
                inner
                    .chain(carried)
                    .filter(|&input| self.graph.depths[input] <= self.graph.depths[id])
                    .collect()
            }
        }
    }

    fn stores(&self, id: ValueId) -> bool {
        match self.graph.effects.get(&id) {
            Some(Effect::Loop { body, .. }) => {
                body.iter().any(|&node| self.live[node] && self.stores(node))
            }
            effect => effect.is_some(),
        }
    }

    /// `results` are needed at the end of the block.
    fn block(&self, nodes: &[ValueId], results: &[ValueId]) -> Vec<Statement> {
        let is_defined = |&id: &ValueId| {
            self.live[id] && self.graph.values[id].instruction != Instruction::Carried
        };
        let nodes: Vec<_> = nodes.iter().copied().filter(is_defined).collect();
        let mut block = Block::default();
        let (mut ordered, mut stores) = (0, 0);
        for &id in &nodes {
            block.inputs.insert(id, self.inputs(id));
            if self.graph.effects.contains_key(&id) || self.graph.values[id].instruction.is_pinned()
            {
                block.ranks.insert(id, (ordered, stores));
                ordered += 1;
                stores += usize::from(self.stores(id));
            }
        }
        results.iter().for_each(|&result| block.need(result, &[]));
        nodes.iter().rev().for_each(|&id| self.pass_context_on(id, &mut block));
        let mut progress = Progress { pending: nodes.iter().copied().collect(), ..<_>::default() };
        self.sequence(&nodes, 0, &block, &mut progress)
    }

    /// Settles the context of `id`, whose users have all been seen, and tells its inputs.
    fn pass_context_on(&self, id: ValueId, block: &mut Block) {
        let mut context = block
            .contexts
            .remove(&id)
            .filter(|_| self.costs.is_some() && !self.stores(id))
            .unwrap_or_default();
        // A test can guard only what is computed after it.
        let is_earlier =
            |test: &Test| test.0 < id || self.graph.depths[test.0] < self.graph.depths[id];
        context.truncate(
            context.iter().take_while(|test| is_earlier(test)).count().min(MOST_BRANCH_DEPTH),
        );
        match (self.graph.effects.get(&id), self.graph.as_applied(id)) {
            (Some(Effect::Store { place, values, tests }), _) => {
                tests
                    .iter()
                    .enumerate()
                    .for_each(|(depth, test)| block.need(test.0, &tests[..depth]));
                values.iter().chain([&place.index]).for_each(|&input| block.need(input, tests));
                context.clone_from(tests);
            }
            (_, Some((Op::Select, &[condition, then, otherwise]))) => {
                block.need(condition, &context);
                for (arm, outcome) in [(then, true), (otherwise, false)] {
                    let tested = context.iter().any(|test| test.0 == condition);
                    block.need(
                        arm,
                        &context
                            .iter()
                            .copied()
                            .chain((!tested).then_some((condition, outcome)))
                            .collect::<Vec<_>>(),
                    );
                }
            }
            _ => {
                block.inputs[&id].clone().into_iter().for_each(|input| block.need(input, &context))
            }
        }
        block.contexts.insert(id, context);
    }

    /// Places `nodes`, whose contexts agree on the first `depth` tests.
    fn sequence(
        &self,
        nodes: &[ValueId],
        depth: usize,
        block: &Block,
        progress: &mut Progress,
    ) -> Vec<Statement> {
        let mut queues = FxHashMap::<Test, VecDeque<ValueId>>::default();
        for &id in nodes {
            if let Some(&test) = block.contexts[&id].get(depth) {
                queues.entry(test).or_default().push_back(id);
            }
        }
        let mut statements = Vec::new();
        for &id in nodes {
            if !progress.pending.contains(&id) {
                continue;
            }
            let Some(&test) = block.contexts[&id].get(depth) else {
                statements.push(self.place_one(id, block, progress));
                continue;
            };
            let Branch { before, group } =
                self.ready(queues.entry(test).or_default(), depth, block, progress);
            statements.extend(before.into_iter().map(|id| self.place_one(id, block, progress)));
            let worthwhile =
                group.iter().map(|&id| self.cost(id)).sum::<u64>() >= LEAST_BRANCH_COST;
            let then = self.sequence(&group, depth + 1, block, progress);
            match statements.last_mut() {
                Some(Statement::If { condition, otherwise, .. })
                    if *condition == (test.0, !test.1) =>
                {
                    otherwise.extend(then)
                }
                _ if worthwhile => {
                    statements.push(Statement::If { condition: test, then, otherwise: Vec::new() })
                }
                _ => statements.extend(then),
            }
        }
        statements
    }

    fn place_one(&self, id: ValueId, block: &Block, progress: &mut Progress) -> Statement {
        progress.pending.remove(&id);
        progress.ordered += usize::from(block.ranks.contains_key(&id));
        progress.stores += usize::from(self.stores(id));
        self.statement(id)
    }

    /// Takes from the front of `queue` the nodes that can run now, one after the other.
    fn ready(
        &self,
        queue: &mut VecDeque<ValueId>,
        depth: usize,
        block: &Block,
        progress: &Progress,
    ) -> Branch {
        let (mut branch, mut taken) = (Branch::default(), FxHashSet::default());
        let mut early = FxHashSet::default();
        let (mut ordered, mut stores) = (progress.ordered, progress.stores);
        while let Some(&id) = queue.front() {
            let tests = block.contexts[&id].iter().map(|test| &test.0);
            let inputs = block.inputs[&id].iter().chain(tests).filter(|x| !taken.contains(*x));
            let Some(missing) = self.missing(inputs, &early, depth, block, progress) else { break };
            let loads = missing.iter().filter(|id| block.ranks.contains_key(id)).count();
            let in_order = block.ranks.get(&id).is_none_or(|&(after_all, after_stores)| {
                if self.stores(id) { ordered + loads >= after_all } else { stores >= after_stores }
            });
            if !in_order {
                break;
            }
            ordered += loads + usize::from(block.ranks.contains_key(&id));
            stores += usize::from(self.stores(id));
            early.extend(missing);
            taken.insert(id);
            branch.group.extend(queue.pop_front());
        }
        branch.before = early.into_iter().collect();
        branch.before.sort_unstable();
        branch
    }

    /// The nodes that `inputs` still wait for, besides those that are `early` already, if they are
    /// few and can all be computed now, outside any branch.
    fn missing<'i>(
        &self,
        inputs: impl Iterator<Item = &'i ValueId>,
        early: &FxHashSet<ValueId>,
        depth: usize,
        block: &Block,
        progress: &Progress,
    ) -> Option<Vec<ValueId>> {
        let (mut missing, mut work): (_, Vec<_>) = (Vec::new(), inputs.copied().collect());
        while let Some(id) = work.pop() {
            if !progress.pending.contains(&id) || early.contains(&id) || missing.contains(&id) {
                continue;
            }
            let movable = block.contexts[&id].len() == depth
                && !self.graph.effects.contains_key(&id)
                && block.ranks.get(&id).is_none_or(|rank| progress.stores >= rank.1);
            if !movable || missing.len() == MOST_MOVED_NODES {
                return None;
            }
            missing.push(id);
            work.extend(&block.inputs[&id]);
        }
        Some(missing)
    }

    fn cost(&self, id: ValueId) -> u64 {
        match self.graph.effects.contains_key(&id) {
            // A store must have its branch.
            true => LEAST_BRANCH_COST,
            false => self.costs.map_or(0, |costs| costs.value(&self.graph.values, id)),
        }
    }

    fn statement(&self, id: ValueId) -> Statement {
        match self.graph.effects.get(&id) {
            None => Statement::Define(id),
            Some(Effect::Store { place, values, .. }) => Statement::Store(*place, values.clone()),
            Some(Effect::Barrier) => Statement::Barrier,
            Some(Effect::Loop { header, body }) => {
                let results: Vec<_> = header.carried.iter().map(|carried| carried.next).collect();
                Statement::Loop(header.clone(), self.block(body, &results))
            }
        }
    }
}

impl Block {
    /// Notes a use of `id` under `context`. A node is needed under what all its uses share.
    fn need(&mut self, id: ValueId, context: &[Test]) {
        let known = self.contexts.entry(id).or_insert_with(|| context.to_vec());
        known.truncate(known.iter().zip(context).take_while(|(a, b)| a == b).count());
    }
}
