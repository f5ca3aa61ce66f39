//! `sslmode`, as libpq defines it.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Address;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub fn mode(address: &Address) -> Result<Mode, String> {
    Ok(match address.setting("sslmode").map(str::to_lowercase).as_deref() {
        None | Some("verify-full") if address.setting("sslrootcert") == Some("system") => {
            Mode::VerifyFull
        }
        Some("disable") => Mode::Disable,
        None | Some("allow" | "prefer") => Mode::Prefer,
        Some("require") => Mode::Require,
        Some("verify-ca") => Mode::VerifyCa,
        Some("verify-full") => Mode::VerifyFull,
        Some(_) => {
            return Err(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into(),
            );
        }
    })
}

/// The file that a setting names, or libpq's default if that exists.
fn file(address: &Address, setting: &str, default: &str) -> Option<PathBuf> {
    let default = || {
        Some(std::env::home_dir()?.join(".postgresql").join(default)).filter(|path| path.exists())
    };
    address.setting(setting).map(PathBuf::from).or_else(default)
}

fn certificates(path: &PathBuf) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))
}

pub fn connector(address: &Address) -> Result<(SslMode, MakeRustlsConnect), String> {
    let mode = mode(address)?;
    // With a root certificate at hand, `require` checks the chain too.
    let roots = match file(address, "sslrootcert", "root.crt").filter(|_| mode >= Mode::Require) {
        Some(path) if path.as_os_str() == "system" => {
            Some(rustls_native_certs::load_native_certs().certs)
        }
        Some(path) => Some(certificates(&path)?),
        None if mode >= Mode::VerifyCa => {
            return Err("this sslmode needs sslrootcert: a file, or `system`".into());
        }
        None => None,
    };
    let builder = ClientConfig::builder_with_provider(crate::tls::provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    let verifier = Verifier {
        roots,
        checks_name: mode == Mode::VerifyFull,
        algorithms: builder.crypto_provider().signature_verification_algorithms,
    };
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let config = match (
        file(address, "sslcert", "postgresql.crt"),
        file(address, "sslkey", "postgresql.key"),
    ) {
        (Some(certificate), Some(key)) if mode != Mode::Disable => {
            let key = PrivateKeyDer::from_pem_file(&key)
                .map_err(|error| format!("cannot read {}: {error}", key.display()))?;
            builder
                .with_client_auth_cert(certificates(&certificate)?, key)
                .map_err(|error| error.to_string())?
        }
        _ => builder.with_no_client_auth(),
    };
    let mode = match mode {
        Mode::Disable => SslMode::Disable,
        Mode::Prefer => SslMode::Prefer,
        _ => SslMode::Require,
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}

#[derive(Debug)]
struct Verifier {
    /// `None` in the modes that encrypt without checking who answers.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let certificate = ParsedCertificate::try_from(own)?;
        // libpq accepts a self-signed certificate that is itself the root, and webpki does not.
        if !roots.iter().any(|root| root.as_ref() == own.as_ref()) {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                &store,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&certificate, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, by, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, by, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
