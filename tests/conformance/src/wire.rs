//! What travels to the daemon: the gRPC request, and the JSON wrapper of a PoRep input.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use filecoin_proofs_api::{seal::SealCommitPhase1Output, ProverId};
use prost::Message;
use serde::{Deserialize, Serialize};

/// `cuzk.v1.SubmitProofRequest`. Its two enums have the wire format of `int32`.
#[derive(Message)]
pub struct SubmitProofRequest {
    #[prost(string, tag = "1")]
    pub request_id: String,
    #[prost(int32, tag = "2")]
    pub proof_kind: i32,
    #[prost(uint64, tag = "3")]
    pub sector_size: u64,
    #[prost(uint64, tag = "4")]
    pub registered_proof: u64,
    #[prost(int32, tag = "5")]
    pub priority: i32,
    #[prost(bytes = "vec", tag = "10")]
    pub vanilla_proof: Vec<u8>,
    #[prost(bytes = "vec", repeated, tag = "11")]
    pub vanilla_proofs: Vec<Vec<u8>>,
    #[prost(uint64, tag = "20")]
    pub sector_number: u64,
    #[prost(uint64, tag = "21")]
    pub miner_id: u64,
    #[prost(bytes = "vec", tag = "22")]
    pub randomness: Vec<u8>,
    #[prost(uint32, tag = "23")]
    pub partition_index: u32,
    #[prost(bytes = "vec", tag = "30")]
    pub comm_r_old: Vec<u8>,
    #[prost(bytes = "vec", tag = "31")]
    pub comm_r_new: Vec<u8>,
    #[prost(bytes = "vec", tag = "32")]
    pub comm_d_new: Vec<u8>,
}

/// `cuzk.v1.Priority`, as far as Curio uses it.
pub enum Priority {
    Normal = 2,
    High = 3,
    Critical = 4,
}

impl SubmitProofRequest {
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(read_file(path)?.as_slice())
            .with_context(|| format!("{} is not a SubmitProofRequest", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_file(path, &self.encode_to_vec())?;
        println!("{}", serde_json::json!({ "bytes": self.encoded_len() }));
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct C1Wrapper {
    sector_num: u64,
    phase1_out: String,
    sector_size: u64,
}

pub fn wrap_c1(output: &SealCommitPhase1Output, sector: u64) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&C1Wrapper {
        sector_num: sector,
        phase1_out: BASE64_STANDARD.encode(serde_json::to_vec(output)?),
        sector_size: output.registered_proof.sector_size().into(),
    })?)
}

pub fn unwrap_c1(bytes: &[u8]) -> Result<SealCommitPhase1Output> {
    let wrapper: C1Wrapper = serde_json::from_slice(bytes).context("bad C1 wrapper")?;
    let inner = BASE64_STANDARD.decode(wrapper.phase1_out).context("bad base64 in Phase1Out")?;
    serde_json::from_slice(&inner).context("bad JSON in Phase1Out")
}

/// The miner id in LEB128, which is also protobuf's varint, padded with zeros.
pub fn prover_id(miner: u64) -> ProverId {
    let mut id = [0; 32];
    prost::encoding::encode_varint(miner, &mut id.as_mut_slice());
    id
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
