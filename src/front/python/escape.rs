//! Which objects unknown code may hold. An object that it cannot reach, it cannot change.

use rustc_hash::FxHashSet;

use super::timeline::{Clock, Moment, Time};

/// An object, the contents of one, or a set of these. Later nodes are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Node(usize);

impl Node {
    /// Leads to all that this object has ever held.
    pub(super) fn contents(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Default)]
struct Vertex {
    edges: Vec<Node>,
    /// At most one is seen from any moment.
    escapes: Vec<(Time, ())>,
}

/// What may lead to what. Edges are never removed, so that each is followed once.
#[derive(Default)]
pub(super) struct Graph {
    vertices: Vec<Vertex>,
    /// The nodes in the order in which they escaped.
    pub escaped: Vec<Node>,
}

impl Graph {
    /// Greater than all the nodes so far.
    pub fn frontier(&self) -> Node {
        Node(self.vertices.len())
    }

    pub fn add(&mut self, edges: Vec<Node>) -> Node {
        self.vertices.push(Vertex { edges, escapes: Vec::new() });
        Node(self.vertices.len() - 1)
    }

    pub fn add_object(&mut self) -> Node {
        let object = self.add(vec![self.frontier().contents()]);
        self.add(Vec::new());
        object
    }

    /// A node that leads to each of `nodes`.
    pub fn union(&mut self, nodes: impl IntoIterator<Item = Node>) -> Option<Node> {
        let mut nodes: Vec<_> = nodes.into_iter().collect();
        nodes.dedup();
        if nodes.len() > 1 { Some(self.add(nodes)) } else { nodes.pop() }
    }

    pub fn link(&mut self, from: Node, to: Node, clock: &mut Clock) {
        self.vertices[from.0].edges.push(to);
        if self.escaped_at(from, clock.now(), clock).is_some() {
            self.escape(to, clock);
        }
    }

    pub fn escape(&mut self, node: Node, clock: &mut Clock) {
        let (time, mut pending) = (clock.tick(), vec![node]);
        while let Some(node) = pending.pop() {
            if self.escaped_at(node, clock.now(), clock).is_none() {
                let vertex = &mut self.vertices[node.0];
                vertex.escapes.push((time, ()));
                pending.extend(&vertex.edges);
                self.escaped.push(node);
            }
        }
    }

    pub fn escaped_at(&self, node: Node, at: Moment, clock: &Clock) -> Option<Time> {
        clock.latest_lasting(at, &self.vertices[node.0].escapes).map(|escape| escape.0)
    }

    /// All that `node` leads to, itself included.
    pub fn reachable(&self, node: Node) -> Vec<Node> {
        let (mut found, mut seen) = (vec![node], FxHashSet::from_iter([node]));
        let mut next = 0;
        while let Some(node) = found.get(next) {
            found.extend(self.vertices[node.0].edges.iter().filter(|&&to| seen.insert(to)));
            next += 1;
        }
        found
    }
}
