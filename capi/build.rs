//! Names the shared library, so that a program looks for it by name and not by the path that it was linked from.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librecfeed_c.so"),
        Ok("macos") => println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/librecfeed_c.dylib"),
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
