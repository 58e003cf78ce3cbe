//! Key files: their official names, and insecure stand-ins for tests.

mod fast;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{ensure, Context, Result};
use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::json;
use storage_proofs_core::parameter_cache::{parameter_cache_dir, CacheableParameters, VERSION};
use storage_proofs_update::{EmptySectorUpdateCompound, PublicParams};

use crate::catalog::{post_proof, seal_proof, CircuitId, Kind, Shape};

/// Whoever knows this can forge proofs under the generated keys.
const TRAPDOOR_SEED: u64 = 0;

pub fn file_name(id: CircuitId, extension: &str) -> Result<String> {
    // `RegisteredUpdateProof::circuit_identifier` would name the PoRep circuit.
    fn snap_identifier<T: Shape>(bytes: u64) -> String {
        EmptySectorUpdateCompound::<T>::cache_identifier(&PublicParams::from_sector_size(bytes))
    }
    let number = id.default_registered_proof();
    let identifier = match id.kind {
        Kind::Porep => seal_proof(number)?.circuit_identifier()?,
        Kind::Window | Kind::Winning => post_proof(number)?.circuit_identifier()?,
        Kind::Snap => by_shape!(id.size, snap_identifier(id.size.bytes())),
    };
    Ok(format!("v{VERSION}-{identifier}.{extension}"))
}

/// Must precede the library's first look at its settings, which it reads only once.
pub fn select_directory(directory: &Path) {
    std::env::set_var("FIL_PROOFS_PARAMETER_CACHE", directory);
}

/// The path of a key file in the selected directory; an error if there is none.
pub fn locate(id: CircuitId, extension: &str) -> Result<PathBuf> {
    let path = parameter_cache_dir().join(file_name(id, extension)?);
    ensure!(path.is_file(), "the key of {} {} is missing: {}", id.kind, id.size, path.display());
    Ok(path)
}

pub fn generate(id: CircuitId, directory: &Path) -> Result<()> {
    let params_path = directory.join(file_name(id, "params")?);
    let vk_path = directory.join(file_name(id, "vk")?);
    for path in [&params_path, &vk_path] {
        // The name alone does not tell an official key from a test key.
        ensure!(!path.exists(), "will not replace {}", path.display());
    }
    fs::create_dir_all(directory)
        .with_context(|| format!("cannot create {}", directory.display()))?;

    let key = fast::Key::new(id, &mut ChaCha20Rng::seed_from_u64(TRAPDOOR_SEED))?;
    let report = json!({
        "params": params_path,
        "params_bytes": save(&params_path, |out| key.write(out))?,
        "vk": vk_path,
        "vk_bytes": save(&vk_path, |out| key.verifying_key().write(out))?,
    });
    println!("{report}");
    Ok(())
}

/// Returns the file's size. An interrupted run leaves nothing under the official name.
fn save(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<u64> {
    let partial = path.with_extension("partial");
    let attempt = || {
        let mut out = BufWriter::new(File::create(&partial)?);
        write(&mut out)?;
        out.flush()?;
        fs::rename(&partial, path)?;
        io::Result::Ok(out.get_ref().metadata()?.len())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
