//! The `witness` command: checks every row, and prints the fingerprints of the values.

use anyhow::{bail, ensure, Result};
use bellperson::Index;
use blstrs::Scalar as Fr;
use serde_json::json;

use super::fingerprint::{self, hex};
use super::stream::{Combination, Sink};
use crate::job::Job;

#[derive(Default)]
struct Witness {
    public: Vec<Fr>,
    private: Vec<Fr>,
    first_bad_row: Option<usize>,
}

impl Sink for Witness {
    fn wants_values(&self) -> bool {
        true
    }

    fn value(&mut self, variable: Index, value: Fr) {
        match variable {
            Index::Input(_) => self.public.push(value),
            Index::Aux(_) => self.private.push(value),
        }
    }

    fn row(&mut self, index: usize, abc: &[Combination; 3]) {
        let [a, b, c] = abc.each_ref().map(|row| row.eval(&self.public, &self.private));
        if a * b != c {
            self.first_bad_row.get_or_insert(index);
        }
    }
}

pub fn print(job: &dyn Job, partition: usize) -> Result<()> {
    let count = job.partitions();
    ensure!(partition < count, "--partition must be below {count} for this request");
    let mut witness = Witness::default();
    job.synthesize(partition, &mut witness)?;
    if let Some(row) = witness.first_bad_row {
        bail!("row {row} is not satisfied");
    }
    let public = hex(&fingerprint::of_vector(&witness.public, fingerprint::tau()));
    let private = hex(&fingerprint::of_vector(&witness.private, fingerprint::sigma()));
    println!("{}", json!({ "public": public, "private": private }));
    Ok(())
}
