//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, so that a failure can be repeated.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x5c09e),
        failure_persistence: None,
        ..Config::default()
    }
}
