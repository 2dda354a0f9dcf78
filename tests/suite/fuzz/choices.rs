//! Decisions drawn from a list of numbers. A shorter list, or smaller numbers, give a simpler
//! program, which is how proptest shrinks a failure.

pub struct Choices<'a>(std::slice::Iter<'a, u8>);

impl<'a> Choices<'a> {
    pub fn new(numbers: &'a [u8]) -> Self {
        Self(numbers.iter())
    }

    /// A number below `count`; 0 once the list has run out.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.next().map_or(0, |&number| usize::from(number) * count / 256)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }
}
