//! The cryptography behind TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// ring, because rustls's default builds a large C library, which would add minutes to every
/// install. It is deprecated for having no post-quantum key exchange.
#[allow(deprecated)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
