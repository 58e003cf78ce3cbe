//! A sector's files, for the official library to read. The large ones have holes except where the
//! challenges fall, so a 64 GiB sector takes about 150 MB of disk.

use std::fs::{self, File};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use filecoin_hashers::poseidon::{PoseidonDomain, PoseidonHasher};
use filecoin_hashers::{sha256::Sha256Hasher, Hasher};
use filecoin_proofs::{Labels, PersistentAux, SectorShapeBase, StoreConfig, TemporaryAux};
use storage_proofs_core::{cache_key::CacheKey, util::default_rows_to_discard};

use super::tree::Tree;
use crate::catalog::Size;

/// The levels of one tree file of a 32 or 64 GiB sector.
const MOST_BASE_LEVELS: usize = 9;

pub struct Files {
    pub replica: PathBuf,
    pub cache: PathBuf,
    size: Size,
}

impl Files {
    pub fn create(folder: &Path, size: Size) -> Result<Files> {
        let files = Files { replica: folder.join("replica"), cache: folder.join("cache"), size };
        fs::create_dir_all(&files.cache)?;
        Ok(files)
    }

    /// Writes the sealed file around `leaves`, all of tree R's files, `p_aux` and `t_aux`.
    pub fn write_replica(
        &self,
        tree: &Tree<PoseidonHasher>,
        comm_c: PoseidonDomain,
        leaves: &[usize],
    ) -> Result<()> {
        let levels = MOST_BASE_LEVELS.min(self.size.nodes().ilog(8) as usize);
        let base_leaves = 1 << (3 * levels);
        let discarded = default_rows_to_discard(base_leaves, 8);
        let sealed = sparse_file(&self.replica, self.size.bytes())?;
        let run = 8 << (3 * discarded);
        for first in leaves.iter().map(|leaf| leaf - leaf % run) {
            sealed.write_all_at(&row(tree, 0, first..first + run), 32 * first as u64)?;
        }

        let mut config =
            StoreConfig::new(&self.cache, CacheKey::CommRLastTree.to_string(), discarded);
        config.size = Some((8 * base_leaves - 1) / 7);
        let count = self.size.nodes() / base_leaves;
        for i in 0..count {
            let rows = (discarded + 1..=levels).map(|height| {
                let width = base_leaves >> (3 * height);
                row(tree, height, i * width..(i + 1) * width)
            });
            let id = if count == 1 { config.id.clone() } else { format!("{}-{i}", config.id) };
            fs::write(StoreConfig::data_path(&self.cache, &id), rows.collect::<Vec<_>>().concat())?;
        }

        let p_aux = PersistentAux { comm_c, comm_r_last: tree.root() };
        fs::write(self.cache.join(CacheKey::PAux.to_string()), bincode::serialize(&p_aux)?)?;
        let t_aux = TemporaryAux::<SectorShapeBase, Sha256Hasher> {
            labels: Labels::new(Vec::new()),
            tree_d_config: StoreConfig::new(&self.cache, CacheKey::CommDTree.to_string(), 0),
            tree_c_config: StoreConfig::new(&self.cache, CacheKey::CommCTree.to_string(), 0),
            tree_r_last_config: config,
            _g: PhantomData,
        };
        Ok(fs::write(self.cache.join(CacheKey::TAux.to_string()), bincode::serialize(&t_aux)?)?)
    }

    /// Writes the paths of `leaves` in tree D, and all of its rows from `apex_height` up.
    pub fn write_data(
        &self,
        tree: &Tree<Sha256Hasher>,
        apex_height: usize,
        leaves: &[usize],
    ) -> Result<()> {
        let path = StoreConfig::data_path(&self.cache, &CacheKey::CommDTree.to_string());
        let file = sparse_file(&path, 2 * self.size.bytes() - 32)?;
        let mut start = 0;
        for height in 0..=self.size.nodes().ilog2() as usize {
            let width = self.size.nodes() >> height;
            let write = |nodes: Range<usize>| {
                let offset = 32 * (start + nodes.start) as u64;
                file.write_all_at(&row(tree, height, nodes), offset)
            };
            if height >= apex_height {
                write(0..width)?;
            } else {
                for first in leaves.iter().map(|leaf| (leaf >> height) & !1) {
                    write(first..first + 2)?;
                }
            }
            start += width;
        }
        Ok(())
    }
}

fn sparse_file(path: &Path, bytes: u64) -> Result<File> {
    let file = File::create(path)?;
    file.set_len(bytes)?;
    Ok(file)
}

fn row<H: Hasher>(tree: &Tree<H>, height: usize, nodes: Range<usize>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(32 * nodes.len());
    for index in nodes {
        bytes.extend_from_slice(tree.node(height, index).as_ref());
    }
    bytes
}
