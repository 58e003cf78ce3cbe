//! The `vary` command: the same request as other producers and editors would write it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use clap::{Args, ValueEnum};
use serde_json::{json, Value};

use crate::catalog::Kind;
use crate::wire::SubmitProofRequest;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Change {
    /// `sector_size` is 0, as Curio's proof market sends it
    NoSectorSize,
    /// `registered_proof` is 0, as `cuzk-bench` sends it beside any PoRep input
    NoRegisteredProof,
    /// The outermost keys of the PoRep JSON are sorted, as Go writes them
    GoOrder,
    /// Every JSON object has a key that means nothing
    UnknownKeys,
    /// One JSON value a line
    Indented,
    /// Indented, with CRLF line ends
    Crlf,
    /// The JSON starts with a byte order mark
    Bom,
}

#[derive(Args)]
#[group(skip)]
pub struct Options {
    request: PathBuf,
    #[arg(required = true, value_delimiter = ',')]
    changes: Vec<Change>,
    #[arg(short, long, value_name = "FILE.pb")]
    output: PathBuf,
}

pub fn write(Options { request, changes, output }: &Options) -> Result<()> {
    let mut request = SubmitProofRequest::read(request)?;
    if changes.contains(&Change::NoSectorSize) {
        request.sector_size = 0;
    }
    if changes.contains(&Change::NoRegisteredProof) {
        request.registered_proof = 0;
    }
    if request.proof_kind == Kind::Porep as i32 {
        let mut wrapper: Value = serde_json::from_slice(&request.vanilla_proof)?;
        let encoded = wrapper["Phase1Out"].as_str().context("there is no Phase1Out")?;
        let inner = serde_json::from_slice(&BASE64_STANDARD.decode(encoded)?)?;
        wrapper["Phase1Out"] = BASE64_STANDARD.encode(rewrite(inner, changes)).into();
        request.vanilla_proof = rewrite(wrapper, changes).into();
    }
    request.write(output)
}

fn rewrite(mut value: Value, changes: &[Change]) -> String {
    let has = |change| changes.contains(&change);
    if let Some(object) = value.as_object_mut().filter(|_| has(Change::GoOrder)) {
        object.sort_keys();
    }
    if has(Change::UnknownKeys) {
        add_unknown_keys(&mut value);
    }
    let pretty = has(Change::Indented) || has(Change::Crlf);
    let text = if pretty { format!("{value:#}\n") } else { value.to_string() };
    let mark = if has(Change::Bom) { "\u{feff}" } else { "" };
    mark.to_owned() + &text.replace('\n', if has(Change::Crlf) { "\r\n" } else { "\n" })
}

fn add_unknown_keys(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(add_unknown_keys),
        Value::Object(members) => {
            members.values_mut().for_each(add_unknown_keys);
            members.insert("unknown".into(), json!({ "root": [-1.5, "a\"b", null], "index": 9 }));
        }
        _ => {}
    }
}
