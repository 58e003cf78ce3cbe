//! The official library's view of PreCommit2: its own files, and its judgement of other people's.
//!
//! `precommit` leaves these in its folder:
//!
//! | Name          | Contents                                                  |
//! |---------------|-----------------------------------------------------------|
//! | `sector/`     | `sealed` and `cache/`, as PreCommit1 leaves them          |
//! | `official/`   | The same after PreCommit2, which ran under the first name |
//! | `pc1out.json` | The output of PreCommit1                                  |
//! | `pc2out.json` | The output of PreCommit2, if the sector has a seal type   |

use std::fs::{self, File};
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure, Context, Result};
use blstrs::Scalar as Fr;
use clap::Args;
use filecoin_hashers::poseidon::{PoseidonDomain, PoseidonFunction};
use filecoin_hashers::{sha256::Sha256Hasher, HashFunction};
use filecoin_proofs::{
    self as proofs, parameters, PaddedBytesAmount, PieceInfo, PoRepConfig, PoStConfig, PoStType,
    SealPreCommitOutput, SectorShapeBase, SectorShapeSub8, SectorShapeTop2, UnpaddedBytesAmount,
};
use filecoin_proofs_api::{seal, ApiFeature, ApiVersion};
use rand::{Rng, RngCore, SeedableRng};
use rand_chacha::ChaCha20Rng;
use serde_json::json;
use storage_proofs_core::merkle::{MerkleProofTrait, MerkleTreeTrait};
use storage_proofs_core::proof::ProofScheme;
use storage_proofs_porep::stacked::{
    self, PersistentAux, StackedDrg, Tau, TemporaryAux, TemporaryAuxCache,
};
use storage_proofs_post::fallback::{self, PublicSector};

use crate::catalog::{seal_proof, Shape};
use crate::wire::{self, hex};

const PROVER: [u8; 32] = [1; 32];
const TICKET: [u8; 32] = [2; 32];
const SEED: [u8; 32] = [3; 32];
const SECTOR: u64 = 7;

/// Like `by_shape`, but by a sector's bytes, so that it knows the library's test sizes too.
macro_rules! by_bytes {
    ($bytes:expr, $function:ident($($argument:expr),*)) => {
        match $bytes {
            bytes if proofs::is_sector_shape_base(bytes) => {
                $function::<SectorShapeBase>($($argument),*)
            }
            bytes if proofs::is_sector_shape_sub8(bytes) => {
                $function::<SectorShapeSub8>($($argument),*)
            }
            bytes if proofs::is_sector_shape_top2(bytes) => {
                $function::<SectorShapeTop2>($($argument),*)
            }
            bytes => bail!("no sector has {bytes} bytes"),
        }
    };
}

#[derive(Args)]
pub struct Options {
    folder: PathBuf,
    #[arg(long, required_unless_present = "test_bytes")]
    registered_proof: Option<u64>,
    /// Instead, one of the library's test sizes: 16384 has 8 tree files, and 32768 has 16
    #[arg(long, conflicts_with = "registered_proof")]
    test_bytes: Option<u64>,
    /// The layers of a test size: 2 or 11
    #[arg(long, default_value_t = 2)]
    layers: usize,
}

impl Options {
    /// Must precede the library's first look at its settings, which it reads only once.
    fn config(&self) -> Result<PoRepConfig> {
        std::env::set_var("FIL_PROOFS_PARENT_CACHE", self.folder.join("parents"));
        if let Some(number) = self.registered_proof {
            return Ok(seal_proof(number)?.as_v1_config());
        }
        let bytes = self.test_bytes.context("there is no size")?;
        proofs::LAYERS.write().expect("no other thread runs").insert(bytes, self.layers);
        Ok(PoRepConfig::new_groth16(bytes, [5; 32], ApiVersion::V1_1_0))
    }

    fn files(&self) -> (PathBuf, PathBuf) {
        (self.folder.join("sector/cache"), self.folder.join("sector/sealed"))
    }

    /// Writes the sector's data, which is the same each time.
    fn stage(&self, config: &PoRepConfig) -> Result<(PathBuf, [PieceInfo; 1])> {
        let length = UnpaddedBytesAmount::from(PaddedBytesAmount::from(config.sector_size));
        let mut data = vec![0; length.into()];
        ChaCha20Rng::seed_from_u64(1).fill_bytes(&mut data);
        let staged = self.folder.join("staged");
        let target = File::create(&staged)?;
        Ok((staged, [proofs::write_and_preprocess(Cursor::new(data), target, length)?.0]))
    }
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

pub fn precommit(options: &Options) -> Result<()> {
    let config = options.config()?;
    by_bytes!(u64::from(config.sector_size), precommit_shaped(options, &config))
}

fn precommit_shaped<T: Shape>(options: &Options, config: &PoRepConfig) -> Result<()> {
    let (cache, sealed) = &options.files();
    fs::create_dir_all(cache)?;
    File::create(sealed)?;
    let (staged, pieces) = &options.stage(config)?;
    let [sector, saved, official] =
        ["sector", "saved", "official"].map(|name| options.folder.join(name));
    let keep_input = |pc1out: Vec<u8>| {
        wire::write_file(&options.folder.join("pc1out.json"), &pc1out)?;
        copy_folder(&sector, &saved).map(|()| std::time::Instant::now())
    };
    let id = SECTOR.into();
    let (start, comm_r) = if let Some(number) = options.registered_proof {
        let proof = seal_proof(number)?;
        let labelled =
            seal::seal_pre_commit_phase1(proof, cache, staged, sealed, PROVER, id, TICKET, pieces)?;
        let start = keep_input(serde_json::to_vec(&labelled)?)?;
        let sealing = seal::seal_pre_commit_phase2(labelled, cache, sealed)?;
        wire::write_file(&options.folder.join("pc2out.json"), &serde_json::to_vec(&sealing)?)?;
        (start, sealing.comm_r)
    } else {
        let labelled = proofs::seal_pre_commit_phase1::<_, _, _, T>(
            config, cache, staged, sealed, PROVER, id, TICKET, pieces,
        )?;
        let start = keep_input(serde_json::to_vec(&labelled)?)?;
        (start, proofs::seal_pre_commit_phase2(config, labelled, cache, sealed)?.comm_r)
    };
    let seconds = start.elapsed().as_secs_f64();
    fs::rename(&sector, official)?;
    fs::rename(saved, sector)?;
    println!("{}", json!({ "comm_r": hex(&comm_r), "precommit2_seconds": seconds }));
    Ok(())
}

pub fn precommit2(pc1out: &Path, sealed: &Path, cache: &Path) -> Result<()> {
    let labelled = serde_json::from_slice(&wire::read_file(pc1out)?)?;
    let sealing = seal::seal_pre_commit_phase2(labelled, cache, sealed)?;
    println!("{}", json!({ "comm_r": hex(&sealing.comm_r) }));
    Ok(())
}

/// Makes C1 and a WindowPoSt's vanilla proof from `sector/`, and verifies both.
pub fn commit(options: &Options) -> Result<()> {
    let config = options.config()?;
    by_bytes!(u64::from(config.sector_size), commit_shaped(options, &config))?;
    println!("{}", json!({ "valid": true }));
    Ok(())
}

fn roots_in(cache: &Path) -> Result<PersistentAux<PoseidonDomain>> {
    Ok(bincode::deserialize(&wire::read_file(&cache.join("p_aux"))?)?)
}

fn commit_shaped<T: Shape>(options: &Options, config: &PoRepConfig) -> Result<()> {
    let (cache, sealed) = &options.files();
    let (_, pieces) = &options.stage(config)?;
    let roots = roots_in(cache)?;
    let comm_r = PoseidonFunction::hash2(&roots.comm_c, &roots.comm_r_last);
    let sealing = SealPreCommitOutput { comm_r: comm_r.into(), comm_d: pieces[0].commitment };
    let id = SECTOR.into();
    proofs::validate_cache_for_commit::<_, _, T>(cache, sealed)?;
    if config.feature_enabled(ApiFeature::SyntheticPoRep) {
        let sealing = sealing.clone();
        proofs::generate_synth_proofs::<_, T>(
            config, cache, sealed, PROVER, id, TICKET, sealing, pieces,
        )?;
    }
    let c1 = proofs::seal_commit_phase1::<_, T>(
        config, cache, sealed, PROVER, id, TICKET, SEED, sealing, pieces,
    )?;
    let tau = Tau { comm_d: proofs::as_safe_commitment(&c1.comm_d, "comm_d")?, comm_r };
    let inputs = stacked::PublicInputs {
        replica_id: c1.replica_id,
        seed: Some(SEED),
        tau: Some(tau),
        k: None,
    };
    let params = parameters::public_params::<T>(config)?;
    let is_valid =
        StackedDrg::<T, Sha256Hasher>::verify_all_partitions(&params, &inputs, &c1.vanilla_proofs)?;
    ensure!(is_valid, "the vanilla PoRep is invalid");

    let post = PoStConfig {
        sector_size: config.sector_size,
        challenge_count: proofs::WINDOW_POST_CHALLENGE_COUNT,
        sector_count: 1,
        typ: PoStType::Window,
        priority: false,
        api_version: ApiVersion::V1_2_0,
    };
    let challenges = proofs::generate_fallback_sector_challenges::<T>(&post, &SEED, &[id], PROVER)?;
    let replica = proofs::PrivateReplicaInfo::<T>::new(sealed.clone(), c1.comm_r, cache.clone())?;
    let proof = proofs::generate_single_vanilla_proof(&post, id, &replica, &challenges[&id])?;
    let inputs = fallback::PublicInputs {
        randomness: SEED.into(),
        prover_id: PROVER.into(),
        sectors: vec![PublicSector { id, comm_r }],
        k: Some(0),
    };
    // The library verifies the proof as it fills the partition.
    let params = parameters::window_post_public_params::<T>(&post)?;
    proofs::single_partition_vanilla_proofs(&post, &params, &inputs, &[proof]).map(drop)
}

#[derive(Args)]
pub struct Sampling {
    sealed: PathBuf,
    cache: PathBuf,
    /// How many random leaves to open, besides the first and the last
    #[arg(long, default_value_t = 200)]
    count: usize,
}

/// The layers may be any nodes at all, so this also judges sectors that PreCommit1 did not make.
pub fn sample_paths(options: &Sampling) -> Result<()> {
    let bytes = fs::metadata(&options.sealed).context("there is no sealed file")?.len();
    by_bytes!(bytes, sample_shaped(options, bytes as usize / 32))?;
    println!("{}", json!({ "valid": true, "leaves": options.count + 2 }));
    Ok(())
}

fn sample_shaped<T: Shape>(options: &Sampling, nodes: usize) -> Result<()> {
    let roots = roots_in(&options.cache)?;
    let stores: TemporaryAux<T, Sha256Hasher> =
        bincode::deserialize(&wire::read_file(&options.cache.join("t_aux"))?)?;
    let trees = TemporaryAuxCache::new(&stores, options.sealed.clone(), false)?;
    let tree_c = trees.tree_c.as_ref().context("there is no tree C")?;
    let tree_d = trees.tree_d.as_ref().context("there is no tree D")?;
    let discarded = Some(trees.tree_r_last_config_rows_to_discard);
    let random = (0..options.count).map(|_| rand::thread_rng().gen_range(0..nodes));
    for leaf in random.chain([0, nodes - 1]) {
        let column = trees.column(leaf as u32)?;
        let path = tree_c.gen_proof(leaf)?;
        ensure!(path.validate(leaf) && path.root() == roots.comm_c, "tree C is wrong at {leaf}");
        ensure!(Fr::from(path.leaf()) == column.hash(), "column {leaf} has the wrong hash");

        let path = trees.tree_r_last.gen_cached_proof(leaf, discarded)?;
        ensure!(
            path.validate(leaf) && path.root() == roots.comm_r_last,
            "tree R is wrong at {leaf}"
        );
        let label = *column.rows().last().context("there are no layers")?;
        let encoded = Fr::from(tree_d.read_at(leaf)?) + Fr::from(label);
        ensure!(Fr::from(path.leaf()) == encoded, "node {leaf} of the replica is wrong");
    }
    Ok(())
}
