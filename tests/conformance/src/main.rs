//! The command line. A command prints one JSON object, or fails with one line on stderr.

#[macro_use]
mod catalog;
mod blank;
mod inspect;
mod job;
mod kept;
mod keys;
mod request;
mod scenario;
mod sealed;
mod sparse;
mod trees;
mod vary;
mod wire;

use std::path::{Path, PathBuf};
use std::{panic, process};

use anyhow::{ensure, Context, Result};
use clap::Parser;
use serde_json::json;

use catalog::CircuitId;
use wire::SubmitProofRequest;

/// The official Filecoin circuits, prover and verifier, as a test oracle.
#[derive(Parser)]
#[command(name = "reference")]
enum Command {
    /// Write a valid SubmitProofRequest, filled as Curio fills it
    Request(request::Options),
    /// Write a WindowPoSt request for one existing vanilla proof, made for zero randomness
    Wrap(request::Existing),
    /// Rewrite a request in ways that must not change what it asks for
    Vary(vary::Options),
    /// Run the official verifier of vanilla proofs on a request
    Check { request: PathBuf },
    /// Print a circuit's sizes, key name and matrix fingerprints
    Circuit(CircuitId),
    /// Compute and check the witness of one partition of a request
    Witness {
        request: PathBuf,
        /// Position among the proofs that answer the request; always 0 for a PoSt
        #[arg(long, default_value_t = 0)]
        partition: usize,
    },
    /// Seal a sector up to PreCommit2, and keep its files from before and after that step
    Precommit(trees::Options),
    /// Run PreCommit2 alone, on files that need not come from PreCommit1
    Precommit2 { pc1out: PathBuf, sealed: PathBuf, cache: PathBuf },
    /// Make and verify C1 and a PoSt from the sector that `precommit` left for another program
    Commit(trees::Options),
    /// Check random paths through a sector's trees C and R, and the replica's nodes there
    Paths(trees::Sampling),
    /// Generate insecure test keys under their official file names
    Keys {
        #[command(flatten)]
        id: CircuitId,
        #[arg(long, value_name = "DIR")]
        keys: PathBuf,
    },
    /// Prove a request with the official library
    Prove {
        request: PathBuf,
        #[arg(long, value_name = "DIR")]
        keys: PathBuf,
        #[arg(short, long, value_name = "PROOF")]
        output: PathBuf,
    },
    /// Verify the answer to a request as a chain node does
    Verify {
        request: PathBuf,
        proof: PathBuf,
        #[arg(long, value_name = "DIR")]
        keys: PathBuf,
    },
}

fn main() {
    // The libraries answer some malformed inputs with a panic.
    panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
    if let Err(error) = run(Command::parse()) {
        fail(&format!("{error:#}"));
    }
}

fn fail(reason: &str) -> ! {
    eprintln!("reference: {}", reason.replace('\n', " "));
    process::exit(1)
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Request(options) => request::write(&options),
        Command::Wrap(options) => request::wrap(&options),
        Command::Vary(options) => vary::write(&options),
        Command::Check { request } => {
            job::decode(&SubmitProofRequest::read(&request)?)?.check_vanilla()?;
            println!("{}", json!({ "valid": true }));
            Ok(())
        }
        Command::Circuit(id) => inspect::summary::print(id),
        Command::Witness { request, partition } => {
            let job = job::decode(&SubmitProofRequest::read(&request)?)?;
            inspect::witness::print(job.as_ref(), partition)
        }
        Command::Precommit(options) => trees::precommit(&options),
        Command::Precommit2 { pc1out, sealed, cache } => {
            trees::precommit2(&pc1out, &sealed, &cache)
        }
        Command::Commit(options) => trees::commit(&options),
        Command::Paths(options) => trees::sample_paths(&options),
        Command::Keys { id, keys } => keys::generate(id, &keys),
        Command::Prove { request, keys, output } => prove(&request, &keys, &output),
        Command::Verify { request, proof, keys } => verify(&request, &proof, &keys),
    }
}

fn prove(request: &Path, key_dir: &Path, output: &Path) -> Result<()> {
    keys::select_directory(key_dir);
    let job = job::decode(&SubmitProofRequest::read(request)?)?;
    keys::locate(job.id(), "params")?;
    let proof = job.prove()?;
    wire::write_file(output, &proof)?;
    println!("{}", json!({ "proof_bytes": proof.len() }));
    Ok(())
}

fn verify(request: &Path, proof: &Path, key_dir: &Path) -> Result<()> {
    keys::select_directory(key_dir);
    let job = job::decode(&SubmitProofRequest::read(request)?)?;
    keys::locate(job.id(), "vk")?;
    let proof = wire::read_file(proof)?;
    let verdict = job.verify(&proof);
    println!("{}", json!({ "valid": matches!(verdict, Ok(true)) }));
    ensure!(verdict.context("the verifier refused its input")?, "the proof is invalid");
    Ok(())
}
