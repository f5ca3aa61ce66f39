//! Links the program at a fixed address on Linux, as the static build that is shipped is too. Otherwise
//! the loader would adjust some 100,000 addresses before every hook, which takes longer than the hook.

fn main() {
    let is = |name, value| std::env::var(name).is_ok_and(|it| it.split(',').any(|it| it == value));
    let is_dynamic = !is("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && is_dynamic {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
