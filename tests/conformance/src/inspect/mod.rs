//! The commands that look inside a circuit, each as a sink for one stream of rows.

mod density;
mod fingerprint;
pub mod stream;
pub mod summary;
pub mod witness;
