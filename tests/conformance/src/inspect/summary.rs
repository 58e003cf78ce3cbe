//! The `circuit` command: sizes, key lengths and matrix fingerprints.

use anyhow::Result;
use bellperson::Index;
use blstrs::Scalar as Fr;
use ff::Field;
use serde_json::{json, Value};

use super::density::Density;
use super::fingerprint::{self, Powers};
use super::stream::{self, terms, Combination, Position, Sink};
use crate::catalog::CircuitId;
use crate::keys;

#[derive(Default)]
struct Matrix {
    nonzeros: u64,
    fingerprint: Fr,
    public: Density,
    private: Density,
}

struct Summary {
    rho: Fr,
    tau: Powers,
    sigma: Powers,
    /// rho to the power of the next row's index.
    row_weight: Fr,
    matrices: [Matrix; 3],
    size: Position,
}

impl Sink for Summary {
    fn row(&mut self, _index: usize, abc: &[Combination; 3]) {
        for (matrix, row) in self.matrices.iter_mut().zip(abc).filter(|(_, row)| !row.is_empty()) {
            for (variable, _) in terms(row) {
                matrix.nonzeros += 1;
                match variable {
                    Index::Input(j) => matrix.public.insert(j),
                    Index::Aux(j) => matrix.private.insert(j),
                }
            }
            let sum = self.tau.weigh(row.iter_inputs()) + self.sigma.weigh(row.iter_aux());
            matrix.fingerprint += sum * self.row_weight;
        }
        self.row_weight *= self.rho;
    }

    fn finish(&mut self, total: Position) {
        self.size = total;
    }
}

pub fn print(id: CircuitId) -> Result<()> {
    let mut summary = Summary {
        rho: fingerprint::rho(),
        tau: Powers::new(fingerprint::tau()),
        sigma: Powers::new(fingerprint::sigma()),
        row_weight: Fr::ONE,
        matrices: Default::default(),
        size: Position::default(),
    };
    stream::run_blank(id, &mut summary)?;

    let Summary { matrices: [a, b, c], size, .. } = &summary;
    let mut report =
        json!({ "kind": id.kind.to_string(), "size": id.size.to_string(), "rows": size.rows });
    describe_key(&mut report, id, size, a, b)?;
    report["nonzeros"] = json!({ "a": a.nonzeros, "b": b.nonzeros, "c": c.nonzeros });
    let [a, b, c] = [a, b, c].map(|matrix| fingerprint::hex(&matrix.fingerprint));
    report["fingerprints"] = json!({ "a": a, "b": b, "c": c });
    println!("{report}");
    Ok(())
}

fn describe_key(
    report: &mut Value,
    id: CircuitId,
    size: &Position,
    a: &Matrix,
    b: &Matrix,
) -> Result<()> {
    const G1: usize = 96;
    const G2: usize = 192;
    const COUNT: usize = 4;
    let domain = size.rows.next_power_of_two();
    let [a_points, b_points] = [a, b].map(|matrix| matrix.public.count() + matrix.private.count());
    let vk_bytes = 3 * G1 + 3 * G2 + COUNT + size.public * G1;
    let g1_points = (domain - 1) + size.private + a_points + b_points;

    report["public"] = size.public.into();
    report["private"] = size.private.into();
    report["domain"] = domain.into();
    report["key_a"] = json!({ "public": a.public.count(), "private": a.private.count() });
    report["key_b"] = json!({ "public": b.public.count(), "private": b.private.count() });
    report["key_file"] = keys::file_name(id, "params")?.into();
    report["params_bytes"] = (vk_bytes + 5 * COUNT + g1_points * G1 + b_points * G2).into();
    report["vk_bytes"] = vk_bytes.into();
    Ok(())
}
