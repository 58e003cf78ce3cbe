//! The key that bellperson's generator makes, byte for byte, in a fraction of its time and memory.
//!
//! With u_j, v_j, w_j the polynomials of variable j in A, B, C, each point of a key is a known
//! multiple of one of two generators. So the scalars are summed from a stream of rows, and the
//! points come from fixed-base tables, without doublings.

use std::io::{self, Write};
use std::iter::successors;

use anyhow::Result;
use bellperson::{groth16::VerifyingKey, Index};
use blstrs::{Bls12, G1Projective, G2Projective, Scalar as Fr};
use ff::{BatchInvert, Field, PrimeField};
use group::{prime::PrimeCurve, Group, UncompressedEncoding};
use rand::RngCore;
use rayon::prelude::*;

use crate::catalog::CircuitId;
use crate::inspect::stream::{self, terms, Combination, Position, Sink};

pub struct Key {
    g1: FixedBase<G1Projective>,
    g2: FixedBase<G2Projective>,
    alpha: Fr,
    beta: Fr,
    gamma: Fr,
    delta: Fr,
    tau: Fr,
    domain: usize,
    public: usize,
    /// u_j, v_j and w_j at tau, public variables first.
    columns: [Vec<Fr>; 3],
}

impl Key {
    /// Draws the trapdoor in the order of `generate_random_parameters`.
    pub fn new(id: CircuitId, rng: &mut impl RngCore) -> Result<Key> {
        let g1 = FixedBase::new(G1Projective::random(&mut *rng));
        let g2 = FixedBase::new(G2Projective::random(&mut *rng));
        let [alpha, beta, gamma, delta, tau] = std::array::from_fn(|_| Fr::random(&mut *rng));

        let mut counter = Counter(Position::default());
        stream::run_blank(id, &mut counter)?;
        let Position { rows, public, private } = counter.0;
        let domain = rows.next_power_of_two();
        let mut sums = ColumnSums {
            public,
            row_weights: lagrange_basis(domain, rows, tau),
            columns: std::array::from_fn(|_| vec![Fr::ZERO; public + private]),
        };
        stream::run_blank(id, &mut sums)?;
        Ok(Key { g1, g2, alpha, beta, gamma, delta, tau, domain, public, columns: sums.columns })
    }

    pub fn verifying_key(&self) -> VerifyingKey<Bls12> {
        let Key { g1, g2, alpha, beta, gamma, delta, .. } = self;
        let over_gamma = inverse(*gamma);
        VerifyingKey {
            alpha_g1: g1.times(alpha),
            beta_g1: g1.times(beta),
            beta_g2: g2.times(beta),
            gamma_g2: g2.times(gamma),
            delta_g1: g1.times(delta),
            delta_g2: g2.times(delta),
            ic: (0..self.public).map(|j| g1.times(&(self.combined(j) * over_gamma))).collect(),
        }
    }

    /// Writes the `.params` file: the verifying key, then H, L, A, B in G1 and B in G2.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let [u, v, _] = &self.columns;
        let over_delta = inverse(self.delta);
        let h = powers(vanishing(self.domain, self.tau) * over_delta, self.tau);
        let l = (self.public..u.len()).map(|j| self.combined(j) * over_delta);
        let [a, b] = [u, v].map(|column| column.iter().copied().filter(|&x| x != Fr::ZERO));

        self.verifying_key().write(&mut *out)?;
        self.g1.write_vector(h.take(self.domain - 1), out)?;
        self.g1.write_vector(l, out)?;
        self.g1.write_vector(a, out)?;
        self.g1.write_vector(b.clone(), out)?;
        self.g2.write_vector(b, out)
    }

    fn combined(&self, j: usize) -> Fr {
        let [u, v, w] = &self.columns;
        self.beta * u[j] + self.alpha * v[j] + w[j]
    }
}

struct Counter(Position);

impl Sink for Counter {
    fn wants_rows(&self) -> bool {
        false
    }

    fn finish(&mut self, total: Position) {
        self.0 = total;
    }
}

struct ColumnSums {
    public: usize,
    row_weights: Vec<Fr>,
    columns: [Vec<Fr>; 3],
}

impl Sink for ColumnSums {
    fn row(&mut self, index: usize, abc: &[Combination; 3]) {
        for (column, row) in self.columns.iter_mut().zip(abc) {
            for (variable, coefficient) in terms(row) {
                let j = match variable {
                    Index::Input(j) => j,
                    Index::Aux(j) => self.public + j,
                };
                column[j] += self.row_weights[index] * coefficient;
            }
        }
    }
}

/// The first `count` Lagrange polynomials of the domain at tau: (tau^n - 1) / (n (tau/w^i - 1)).
fn lagrange_basis(domain: usize, count: usize, tau: Fr) -> Vec<Fr> {
    let step = Fr::ROOT_OF_UNITY_INV.pow_vartime([(1 << Fr::S) / domain as u64]);
    let scale = Fr::from(domain as u64) * inverse(vanishing(domain, tau));
    let mut basis: Vec<Fr> = powers(tau * scale, step).take(count).map(|x| x - scale).collect();
    basis.par_chunks_mut(BATCH).for_each(|batch| _ = batch.iter_mut().batch_invert());
    basis
}

fn vanishing(domain: usize, tau: Fr) -> Fr {
    tau.pow_vartime([domain as u64]) - Fr::ONE
}

fn powers(first: Fr, ratio: Fr) -> impl Iterator<Item = Fr> + Clone {
    successors(Some(first), move |power| Some(power * ratio))
}

fn inverse(value: Fr) -> Fr {
    value.invert().expect("a random scalar is not zero")
}

const BATCH: usize = 1 << 16;
const DIGIT_BITS: usize = 13;

/// `tables[i][d]` is the base times d * 2^(i * DIGIT_BITS).
struct FixedBase<G: PrimeCurve> {
    tables: Vec<Vec<G::Affine>>,
}

impl<G: PrimeCurve<Scalar = Fr>> FixedBase<G>
where
    G::Affine: UncompressedEncoding,
{
    fn new(base: G) -> Self {
        let table = |i: usize| {
            let unit = base * Fr::from(2).pow_vartime([(i * DIGIT_BITS) as u64]);
            let multiples = successors(Some(G::identity()), |point| Some(*point + unit));
            multiples.take(1 << DIGIT_BITS).map(|point| point.to_affine()).collect()
        };
        let digits = (Fr::NUM_BITS as usize).div_ceil(DIGIT_BITS);
        FixedBase { tables: (0..digits).into_par_iter().map(table).collect() }
    }

    fn times(&self, scalar: &Fr) -> G::Affine {
        let bytes = scalar.to_bytes_le();
        let mut sum = G::identity();
        for (i, table) in self.tables.iter().enumerate() {
            let bit = i * DIGIT_BITS;
            let word = bytes[bit / 8..].iter().take(3).rfold(0, |word, &b| word << 8 | b as usize);
            sum += table[(word >> (bit % 8)) % table.len()];
        }
        sum.to_affine()
    }

    fn write_vector(
        &self,
        mut scalars: impl Iterator<Item = Fr> + Clone,
        out: &mut impl Write,
    ) -> io::Result<()> {
        out.write_all(&(scalars.clone().count() as u32).to_be_bytes())?;
        loop {
            let batch: Vec<Fr> = scalars.by_ref().take(BATCH).collect();
            if batch.is_empty() {
                return Ok(());
            }
            let points: Vec<G::Affine> = batch.par_iter().map(|x| self.times(x)).collect();
            points.iter().try_for_each(|point| out.write_all(point.to_uncompressed().as_ref()))?;
        }
    }
}
