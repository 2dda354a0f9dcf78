//! The decisions that make a program, drawn from a seed or replayed from a record.
//!
//! Records nest as the program does, and 0 is always the simplest answer. So any part of a record
//! can be cut out or replaced, and what remains still makes a valid program.

use std::mem;

/// SplitMix64's step, which also serves as a hash.
pub fn scramble(state: u64) -> u64 {
    let x = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// The answers given for one part of a program, and the records of its own parts.
#[derive(Clone, Default)]
pub struct Record {
    pub answers: Vec<usize>,
    pub parts: Vec<Record>,
}

#[derive(Default)]
struct Part {
    given: Record,
    taken: Record,
}

#[derive(Default)]
pub struct Choices {
    /// `None` in a replay.
    random: Option<u64>,
    current: Part,
    enclosing: Vec<Part>,
}

impl Choices {
    pub fn random(seed: u64) -> Self {
        Self { random: Some(seed), ..Self::default() }
    }

    /// Answers as in `given`, and with 0 where that has no answer that fits.
    pub fn replay(given: Record) -> Self {
        Self { current: Part { given, ..Part::default() }, ..Self::default() }
    }

    pub fn into_record(self) -> Record {
        self.current.taken
    }

    pub fn enter_part(&mut self) {
        let Part { given, taken } = &mut self.current;
        let given = given.parts.get_mut(taken.parts.len()).map(mem::take).unwrap_or_default();
        self.enclosing.push(mem::replace(&mut self.current, Part { given, ..Part::default() }));
    }

    pub fn leave_part(&mut self) {
        let part = mem::replace(&mut self.current, self.enclosing.pop().unwrap());
        self.current.taken.parts.push(part.taken);
    }

    /// A number below `count`, as likely as its weight. That of 0 must be positive.
    fn answer(&mut self, count: usize, weight: impl Fn(usize) -> usize) -> usize {
        let Part { given, taken } = &mut self.current;
        let answer = if let Some(state) = &mut self.random {
            *state = scramble(*state);
            let mut left = *state as usize % (0..count).map(&weight).sum::<usize>();
            (0..count).find(|&n| left.checked_sub(weight(n)).map(|rest| left = rest).is_none())
        } else {
            given.answers.get(taken.answers.len()).copied().filter(|&n| n < count && weight(n) > 0)
        };
        taken.answers.push(answer.unwrap_or(0));
        answer.unwrap_or(0)
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.answer(count, |_| 1)
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.weighted(&[(100 - percent, false), (percent, true)])
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub fn weighted<T: Clone>(&mut self, options: &[(usize, T)]) -> T {
        options[self.answer(options.len(), |n| options[n].0)].1.clone()
    }

    /// One of the `eligible` options, if there is any; later ones are likelier. The answer is its
    /// place among all options, so that it survives a change to what is eligible.
    pub fn favour_last<'a, T>(
        &mut self,
        options: &'a [T],
        eligible: impl Fn(&T) -> bool,
    ) -> Option<&'a T> {
        let first = options.iter().position(&eligible)?;
        let weight = |n: usize| usize::from(eligible(&options[first + n])) * (4 + n);
        Some(&options[first + self.answer(options.len() - first, weight)])
    }
}
