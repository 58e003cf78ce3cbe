//! The set of variables that occur in a matrix, and so have a point in its key vector.

#[derive(Default)]
pub struct Density {
    words: Vec<u64>,
}

impl Density {
    pub fn insert(&mut self, index: usize) {
        if index / 64 >= self.words.len() {
            self.words.resize(index / 64 + 1, 0);
        }
        self.words[index / 64] |= 1 << (index % 64);
    }

    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }
}
