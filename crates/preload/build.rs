fn main() {
    // `wavetank run` tells one build of the library from another by this.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id");
    println!("cargo::rerun-if-changed=build.rs");
}
