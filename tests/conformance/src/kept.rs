//! What `request --keep DIR` writes beside the sectors' files, for the programs that read those.
//!
//! | File                   | Contents                                                      |
//! |------------------------|---------------------------------------------------------------|
//! | `task.json`            | The request as a task of damocles                             |
//! | `vanilla.json`         | The official vanilla proofs, as an array of base64 strings    |
//! | `facts`                | One line for each value that `gen-vanilla` needs: name, value |

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use serde_json::{json, Value};

use crate::catalog::{post_proof, update_proof, Kind};
use crate::scenario::Scenario;
use crate::wire::{self, hex, SubmitProofRequest};

pub fn write(folder: &Path, scenario: &Scenario, request: &SubmitProofRequest) -> Result<()> {
    let task = serde_json::to_vec(&task(folder, scenario, request)?)?;
    wire::write_file(&folder.join("task.json"), &task)?;

    let proofs = &request.vanilla_proofs;
    let encoded: Vec<_> = proofs.iter().map(|proof| BASE64_STANDARD.encode(proof)).collect();
    wire::write_file(&folder.join("vanilla.json"), &serde_json::to_vec(&encoded)?)?;

    let mut facts = format!("registered_proof {}\n", request.registered_proof);
    let mut add = |name: &str, value: String| facts.push_str(&format!("{name} {value}\n"));
    add("sector_number", scenario.sectors[0].to_string());
    if scenario.id.kind == Kind::Snap {
        add("comm_r_old", hex(&request.comm_r_old));
        add("comm_r_new", hex(&request.comm_r_new));
        add("comm_d_new", hex(&request.comm_d_new));
    } else if let Some(first) = proofs.first() {
        add("comm_r", hex(comm_r_of(first)?));
        add("randomness", hex(&request.randomness));
    }
    wire::write_file(&folder.join("facts"), facts.as_bytes())
}

/// A PoSt's vanilla proof starts with the sector's number and then its `comm_r`.
fn comm_r_of(proof: &[u8]) -> Result<&[u8]> {
    proof.get(8..40).context("a vanilla proof is too short")
}

/// The fields are those of `vc_processors::builtin::tasks`. That module cannot be used here, as it
/// needs OpenCL and version 12 of the official library. The values have the library's own types.
fn task(folder: &Path, scenario: &Scenario, request: &SubmitProofRequest) -> Result<Value> {
    Ok(match scenario.id.kind {
        Kind::Porep => json!({
            "c1out": wire::unwrap_c1(&request.vanilla_proof)?,
            "prover_id": scenario.prover_id(),
            "sector_id": request.sector_number,
            "miner_id": request.miner_id,
        }),
        Kind::Snap => json!({
            "registered_proof": update_proof(request.registered_proof)?,
            "vannilla_proofs": request.vanilla_proofs,
            "comm_r_old": request.comm_r_old,
            "comm_r_new": request.comm_r_new,
            "comm_d_new": request.comm_d_new,
        }),
        Kind::Window | Kind::Winning => {
            // damocles may list the sectors in any order, and may repeat some.
            let mut replicas = Vec::new();
            for i in (0..scenario.sectors.len()).rev().chain([0]) {
                let sector = folder.join(i.to_string());
                replicas.push(json!({
                    "sector_id": scenario.sectors[i],
                    "comm_r": comm_r_of(&request.vanilla_proofs[i])?,
                    "cache_dir": sector.join("cache"),
                    "sealed_file": sector.join("replica"),
                }));
            }
            json!({
                "miner_id": request.miner_id,
                "proof_type": post_proof(request.registered_proof)?,
                "replicas": replicas,
                "seed": request.randomness,
            })
        }
    })
}
