//! A constraint system that stores nothing and hands every event to a sink.
//!
//! Like bellperson's key generator it is not "extensible", so a PoSt's slots arrive one after the
//! other. The prover synthesizes runs of slots in parallel and concatenates them in that order.

use anyhow::Result;
use bellperson::{Circuit, ConstraintSystem, Index, LinearCombination, SynthesisError, Variable};
use blstrs::Scalar as Fr;
use ff::Field;

use crate::blank::Blank;
use crate::catalog::{CircuitId, Shape};

/// Sorted by variable, each at most once. A coefficient may be zero.
pub type Combination = LinearCombination<Fr>;

/// How many rows and variables exist so far.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub rows: usize,
    pub public: usize,
    pub private: usize,
}

pub trait Sink: Send {
    /// Whether variables need values; a blank circuit has none.
    fn wants_values(&self) -> bool {
        false
    }
    fn value(&mut self, _variable: Index, _value: Fr) {}

    fn wants_rows(&self) -> bool {
        true
    }
    /// The row A * B = C.
    fn row(&mut self, _index: usize, _abc: &[Combination; 3]) {}

    fn finish(&mut self, _total: Position) {}
}

/// Streams ONE, the circuit, and then Groth16's input rows x * 0 = 0.
pub fn run(circuit: impl Circuit<Fr>, sink: &mut dyn Sink) -> Result<()> {
    let mut stream = Stream { sink, at: Position::default() };
    stream.alloc_input(|| "ONE", || Ok(Fr::ONE))?;
    circuit.synthesize(&mut stream)?;
    for input in 0..stream.at.public {
        let x = Variable(Index::Input(input));
        stream.enforce(|| format!("x{input}"), |a| a + x, |b| b, |c| c);
    }
    stream.sink.finish(stream.at);
    Ok(())
}

pub fn run_blank(id: CircuitId, sink: &mut dyn Sink) -> Result<()> {
    fn run_shaped<T: Shape>(id: CircuitId, sink: &mut dyn Sink) -> Result<()> {
        run(Blank::<T>::new(id)?, sink)
    }
    by_shape!(id.size, run_shaped(id, sink))
}

/// The terms whose coefficient is not zero.
pub fn terms(combination: &Combination) -> impl Iterator<Item = (Index, &Fr)> {
    combination.iter().filter(|(_, &c)| c != Fr::ZERO).map(|(variable, c)| (variable.0, c))
}

struct Stream<'a> {
    sink: &'a mut dyn Sink,
    at: Position,
}

impl Stream<'_> {
    fn announce(
        &mut self,
        variable: Index,
        value: impl FnOnce() -> Result<Fr, SynthesisError>,
    ) -> Result<Variable, SynthesisError> {
        if self.sink.wants_values() {
            self.sink.value(variable, value()?);
        }
        Ok(Variable(variable))
    }
}

impl ConstraintSystem<Fr> for Stream<'_> {
    type Root = Self;

    fn alloc<F, A, AR>(&mut self, _: A, value: F) -> Result<Variable, SynthesisError>
    where
        F: FnOnce() -> Result<Fr, SynthesisError>,
        A: FnOnce() -> AR,
        AR: Into<String>,
    {
        self.at.private += 1;
        self.announce(Index::Aux(self.at.private - 1), value)
    }

    fn alloc_input<F, A, AR>(&mut self, _: A, value: F) -> Result<Variable, SynthesisError>
    where
        F: FnOnce() -> Result<Fr, SynthesisError>,
        A: FnOnce() -> AR,
        AR: Into<String>,
    {
        self.at.public += 1;
        self.announce(Index::Input(self.at.public - 1), value)
    }

    fn enforce<A, AR, LA, LB, LC>(&mut self, _: A, a: LA, b: LB, c: LC)
    where
        A: FnOnce() -> AR,
        AR: Into<String>,
        LA: FnOnce(Combination) -> Combination,
        LB: FnOnce(Combination) -> Combination,
        LC: FnOnce(Combination) -> Combination,
    {
        let index = self.at.rows;
        self.at.rows += 1;
        if self.sink.wants_rows() {
            let abc = [a(Combination::zero()), b(Combination::zero()), c(Combination::zero())];
            self.sink.row(index, &abc);
        }
    }

    fn push_namespace<NR: Into<String>, N: FnOnce() -> NR>(&mut self, _: N) {}

    fn pop_namespace(&mut self) {}

    fn get_root(&mut self) -> &mut Self {
        self
    }
}
