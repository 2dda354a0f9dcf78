//! Makes a failing program smaller, by editing the record of its choices.

use super::choices::Record;

impl Record {
    fn size(&self) -> usize {
        let own = self.answers.iter().filter(|&&answer| answer > 0).count();
        own + self.parts.iter().map(Self::size).sum::<usize>()
    }

    /// Simpler records to try in place of this one, boldest first.
    fn simplifications(&self) -> Vec<Self> {
        let zeroed = (0..self.answers.len()).map(|at| {
            let mut record = self.clone();
            record.answers[at] = 0;
            record
        });
        let all = [Self::default()].into_iter().chain(self.parts.iter().cloned()).chain(zeroed);
        all.filter(|record| record.size() < self.size()).collect()
    }

    fn part_mut(&mut self, path: &[usize]) -> Option<&mut Self> {
        path.iter().try_fold(self, |record, &at| record.parts.get_mut(at))
    }
}

/// The smallest record found in so many `attempts` that still fails. `replay` returns the choices
/// that a record really leads to, if it fails.
pub fn shrink(
    smallest: Record,
    attempts: usize,
    replay: impl FnMut(Record) -> Option<Record>,
) -> Record {
    let mut search = Search { smallest, attempts, replay };
    loop {
        let size = search.smallest.size();
        // Dropping whole parts gains most for an attempt, so the first round tries nothing else.
        search.visit(&[], 1);
        search.visit(&[], usize::MAX);
        if search.smallest.size() == size {
            return search.smallest;
        }
    }
}

struct Search<F> {
    smallest: Record,
    attempts: usize,
    replay: F,
}

impl<F: FnMut(Record) -> Option<Record>> Search<F> {
    /// Tries the first `breadth` simplifications of the part at `path`, and of all inside it.
    fn visit(&mut self, path: &[usize], breadth: usize) {
        while let Some(part) = self.smallest.part_mut(path) {
            let (count, simpler) = (part.parts.len(), part.simplifications());
            if !simpler.into_iter().take(breadth).any(|part| self.accepts(path, part)) {
                return (0..count)
                    .rev()
                    .for_each(|at| self.visit(&[path, &[at]].concat(), breadth));
            }
        }
    }

    fn accepts(&mut self, path: &[usize], part: Record) -> bool {
        let Some(attempts) = self.attempts.checked_sub(1) else { return false };
        self.attempts = attempts;
        let mut edited = self.smallest.clone();
        *edited.part_mut(path).unwrap() = part;
        let failing = (self.replay)(edited).filter(|record| record.size() < self.smallest.size());
        failing.map(|record| self.smallest = record).is_some()
    }
}
