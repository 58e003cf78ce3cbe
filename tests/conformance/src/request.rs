//! The `request` and `wrap` commands, which fill a request around a sector's vanilla proofs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{ensure, Result};
use clap::Args;
use filecoin_proofs_api::{seal::SealCommitPhase1Output, ApiFeature};
use rand_chacha::ChaCha20Rng;

use crate::catalog::{post_proof, seal_proof, CircuitId, Kind, Size};
use crate::scenario::{Scenario, Update};
use crate::wire::{self, hex, Priority, SubmitProofRequest};
use crate::{job, kept, sealed::Sealed, sparse::Sparse};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    id: CircuitId,
    /// Decides the miner, the sectors, the randomness and the data
    #[arg(long)]
    seed: u64,
    #[arg(short, long, value_name = "FILE.pb")]
    output: PathBuf,
    /// [default: what Curio sends today]
    #[arg(long, value_name = "N")]
    registered_proof: Option<u64>,
    /// WindowPoSt sector count [default: a full partition]
    #[arg(long, value_name = "N")]
    sectors: Option<usize>,
    /// WindowPoSt partition index
    #[arg(long, value_name = "K", default_value_t = 0)]
    partition: u32,
    /// A PoRep of a sector that holds only zeros, as committed capacity does
    #[arg(long)]
    empty: bool,
    /// Really seal the sectors (2KiB and 8MiB only)
    #[arg(long)]
    sealed: bool,
    /// Leave each sector's `replica` and `cache/` in DIR/0, DIR/1 and so on, and make the vanilla
    /// proofs from them. For SnapDeals, 0 is the old sector and 1 the new. Without --sealed the
    /// files are sparse. A WindowPoSt may then span partitions
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

#[derive(Args)]
#[group(skip)]
pub struct Existing {
    vanilla_proof: PathBuf,
    #[arg(long, value_name = "N")]
    registered_proof: u64,
    #[arg(short, long, value_name = "FILE.pb")]
    output: PathBuf,
}

/// A way to come by sectors and their vanilla proofs.
pub trait Source {
    fn porep(&self, scenario: &Scenario, rng: &mut ChaCha20Rng) -> Result<SealCommitPhase1Output>;
    fn snap(&self, scenario: &Scenario, rng: &mut ChaCha20Rng) -> Result<Update>;
    /// The serialized vanilla proof of the sector at a position of `scenario.sectors`.
    fn post(&self, scenario: &Scenario, position: usize, rng: &mut ChaCha20Rng) -> Result<Vec<u8>>;
}

pub fn write(options: &Options) -> Result<()> {
    let (scenario, mut rng) = plan(options)?;
    let keep = options.keep.clone();
    let request = if options.sealed {
        fill(&scenario, &Sealed::new(keep)?, &mut rng)?
    } else {
        fill(&scenario, &Sparse { keep }, &mut rng)?
    };
    if let Some(folder) = &options.keep {
        fs::create_dir_all(folder)?;
        kept::write(folder, &scenario, &request)?;
    }
    if spans_partitions(&request)? {
        // The vanilla verifier takes one partition. `verify` takes any number.
        return request.write(&options.output);
    }
    save_if_valid(&request, &options.output)
}

pub fn wrap(options: &Existing) -> Result<()> {
    let request = SubmitProofRequest {
        proof_kind: Kind::Window as i32,
        sector_size: Size::of_registered_proof(options.registered_proof).bytes(),
        registered_proof: options.registered_proof,
        vanilla_proofs: vec![wire::read_file(&options.vanilla_proof)?],
        miner_id: 1000,
        randomness: vec![0; 32],
        ..Default::default()
    };
    save_if_valid(&request, &options.output)
}

fn spans_partitions(request: &SubmitProofRequest) -> Result<bool> {
    Ok(request.proof_kind == Kind::Window as i32
        && request.vanilla_proofs.len() > post_proof(request.registered_proof)?.sector_count())
}

fn save_if_valid(request: &SubmitProofRequest, path: &Path) -> Result<()> {
    job::decode(request)?.check_vanilla()?;
    request.write(path)
}

fn plan(options: &Options) -> Result<(Scenario, ChaCha20Rng)> {
    let id @ CircuitId { kind, size } = options.id;
    let number = options.registered_proof.unwrap_or(id.default_registered_proof());
    let known = id.registered_proofs();
    ensure!(known.contains(&number), "the registered proofs of {kind} {size} are {known:?}");
    ensure!(!options.sealed || size <= Size::MiB8, "--sealed is for 2KiB and 8MiB only");
    if kind == Kind::Porep && seal_proof(number)?.feature_enabled(ApiFeature::SyntheticPoRep) {
        ensure!(options.sealed, "synthetic PoRep needs --sealed");
    }

    let mut sectors = 1;
    if kind == Kind::Window {
        let full = post_proof(number)?.sector_count();
        sectors = options.sectors.unwrap_or(full);
        let spans = sectors > full && options.keep.is_some() && options.partition == 0;
        ensure!(spans || (1..=full).contains(&sectors), "--sectors must be from 1 to {full}");
    } else {
        let plain = options.sectors.is_none() && options.partition == 0;
        ensure!(plain, "--sectors and --partition are for window only");
    }
    ensure!(!options.empty || kind == Kind::Porep, "--empty is for porep only");
    let (scenario, rng) =
        Scenario::new(id, number, sectors, options.partition as usize, options.seed);
    Ok((Scenario { is_empty: options.empty, ..scenario }, rng))
}

fn fill(
    scenario: &Scenario,
    source: &dyn Source,
    rng: &mut ChaCha20Rng,
) -> Result<SubmitProofRequest> {
    let Scenario { id, miner, partition, .. } = *scenario;
    let sector = scenario.sectors[0];
    let common = SubmitProofRequest {
        proof_kind: id.kind as i32,
        sector_size: id.size.bytes(),
        registered_proof: scenario.registered_proof,
        priority: Priority::Normal as i32,
        miner_id: miner,
        ..Default::default()
    };
    Ok(match id.kind {
        Kind::Porep => SubmitProofRequest {
            request_id: format!("porep-{miner}-{sector}"),
            vanilla_proof: wire::wrap_c1(&source.porep(scenario, rng)?, sector)?,
            sector_number: sector,
            ..common
        },
        Kind::Snap => {
            let update = source.snap(scenario, rng)?;
            SubmitProofRequest {
                request_id: format!("snap-{miner}-{sector}"),
                vanilla_proofs: update.partitions,
                sector_number: sector,
                comm_r_old: update.comm_r_old.into(),
                comm_r_new: update.comm_r_new.into(),
                comm_d_new: update.comm_d_new.into(),
                ..common
            }
        }
        Kind::Window | Kind::Winning => {
            let prefix = &scenario.randomness[..8];
            let (request_id, priority) = if id.kind == Kind::Window {
                let list = format!("{prefix:?}").replace(',', "");
                (format!("wdpost-{miner}-{partition}-{list}"), Priority::High)
            } else {
                (format!("winpost-{miner}-{}", hex(prefix)), Priority::Critical)
            };
            SubmitProofRequest {
                request_id,
                priority: priority as i32,
                vanilla_proofs: (0..scenario.sectors.len())
                    .map(|position| source.post(scenario, position, rng))
                    .collect::<Result<_>>()?,
                randomness: scenario.randomness.into(),
                partition_index: partition as u32,
                ..common
            }
        }
    })
}
