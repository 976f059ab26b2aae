//! The runtime closes its tools at shutdown, but the agent's exit handlers must outlive that.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
