//! Starts `PROGRAM processor STAGE FLAG` with damocles's own `Producer`, and gives it all
//! the tasks at once.
//!
//!     damocles-driver PROGRAM STAGE FLAG TASK.json...
//!
//! For each task in order it prints one line: `proof`, `faults [..]`, `error ..` or the output of
//! PreCommit2. The bytes of a proof go to `TASK.json.proof`.

use std::marker::PhantomData;
use std::time::Duration;
use std::{env, fmt::Debug, fs, thread};

use anyhow::{bail, ensure, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use serde::{de::DeserializeOwned, Deserialize, Serialize};
use serde_json::value::RawValue;
use vc_processors::core::ext::{BoxedFinalizeHook, BoxedPrepareHook, ProducerBuilder};
use vc_processors::core::{Processor, Task};

enum Answer {
    Proof(Vec<u8>),
    Faults(Vec<u64>),
    Sealed(PreCommit2),
}

/// The output of one stage, with the fields that it has in `vc_processors::builtin::tasks`.
trait Output: Serialize + DeserializeOwned + Debug + Send + Sync + 'static {
    const STAGE: &'static str;
    fn answer(self) -> Result<Answer>;
}

/// A task that is sent just as its file has it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
struct Verbatim<O> {
    json: Box<RawValue>,
    #[serde(skip)]
    output: PhantomData<O>,
}

impl<O: Output> Task for Verbatim<O> {
    const STAGE: &'static str = O::STAGE;
    type Output = O;
}

#[derive(Debug, Serialize, Deserialize)]
struct PreCommit2 {
    registered_proof: String,
    comm_r: [u8; 32],
    comm_d: [u8; 32],
}

impl Output for PreCommit2 {
    const STAGE: &'static str = "pc2";
    fn answer(self) -> Result<Answer> {
        Ok(Answer::Sealed(self))
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct C2 {
    proof: Vec<u8>,
}

impl Output for C2 {
    const STAGE: &'static str = "c2";
    fn answer(self) -> Result<Answer> {
        Ok(Answer::Proof(self.proof))
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct SnapProve(Vec<u8>);

impl Output for SnapProve {
    const STAGE: &'static str = "snap_prove";
    fn answer(self) -> Result<Answer> {
        Ok(Answer::Proof(self.0))
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct WindowPost {
    proofs: Vec<String>,
    faults: Vec<u64>,
}

impl Output for WindowPost {
    const STAGE: &'static str = "window_post";
    fn answer(self) -> Result<Answer> {
        if self.faults.is_empty() {
            return only_proof(&self.proofs);
        }
        ensure!(self.proofs.is_empty(), "the output has both proofs and faults");
        Ok(Answer::Faults(self.faults))
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct WinningPost {
    proofs: Vec<String>,
}

impl Output for WinningPost {
    const STAGE: &'static str = "winning_post";
    fn answer(self) -> Result<Answer> {
        only_proof(&self.proofs)
    }
}

fn only_proof(proofs: &[String]) -> Result<Answer> {
    let [proof] = proofs else { bail!("the output has {} proofs, not one", proofs.len()) };
    Ok(Answer::Proof(BASE64_STANDARD.decode(proof)?))
}

fn drive<O: Output>(program: &str, flag: &str, files: &[String]) -> Result<()> {
    type Builder<T> = ProducerBuilder<BoxedPrepareHook<T>, BoxedFinalizeHook<T>>;
    let arguments = ["processor", O::STAGE, flag].map(String::from).to_vec();
    let producer = Builder::<Verbatim<O>>::new(program.into(), arguments)
        .stable_timeout(Duration::from_secs(5))
        .spawn::<Verbatim<O>>()?;
    let run = |file: &String| -> Result<String> {
        let task = serde_json::from_str(&fs::read_to_string(file)?)?;
        Ok(match producer.process(task)?.answer()? {
            Answer::Faults(sectors) => format!("faults {sectors:?}"),
            Answer::Sealed(output) => serde_json::to_string(&output)?,
            Answer::Proof(bytes) => {
                fs::write(format!("{file}.proof"), bytes)?;
                "proof".into()
            }
        })
    };
    thread::scope(|scope| {
        let threads: Vec<_> = files.iter().map(|file| scope.spawn(|| run(file))).collect();
        for thread in threads {
            match thread.join().expect("a task's thread panicked") {
                Ok(line) => println!("{line}"),
                Err(error) => println!("error {error:#}"),
            }
        }
    });
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [program, stage, flag, files @ ..] = arguments.as_slice() else {
        bail!("usage: damocles-driver PROGRAM STAGE FLAG TASK.json...")
    };
    match stage.as_str() {
        PreCommit2::STAGE => drive::<PreCommit2>(program, flag, files),
        C2::STAGE => drive::<C2>(program, flag, files),
        SnapProve::STAGE => drive::<SnapProve>(program, flag, files),
        WindowPost::STAGE => drive::<WindowPost>(program, flag, files),
        WinningPost::STAGE => drive::<WinningPost>(program, flag, files),
        _ => bail!("there is no stage {stage}"),
    }
}
