//! The cryptography behind TLS.

/// Makes ring the provider for this process. The default one builds a large C library, which
/// would add minutes to every install.
pub fn install() {
    // It is deprecated for having no post-quantum key exchange. Installing fails only if it has
    // been done before.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
