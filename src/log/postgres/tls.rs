//! `sslmode`, as libpq defines it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore,
    SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::SubjectPublicKeyInfoOwned;
use x509_cert::{Certificate, Version};

use super::Address;

const VERSION_1: &str = "scope cannot verify an X.509 version 1 certificate. Issue the server's \
                         again with a subjectAltName";

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub fn mode(address: &Address) -> Result<TlsMode, String> {
    Ok(match address.setting("sslmode").map(str::to_lowercase).as_deref() {
        None | Some("verify-full") if address.setting("sslrootcert") == Some("system") => {
            TlsMode::VerifyFull
        }
        Some("disable") => TlsMode::Disable,
        Some("allow") => TlsMode::Allow,
        None | Some("prefer") => TlsMode::Prefer,
        Some("require") => TlsMode::Require,
        Some("verify-ca") => TlsMode::VerifyCa,
        Some("verify-full") => TlsMode::VerifyFull,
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

/// The certificates to check the server's against. With some at hand, `require` checks it too.
fn roots(address: &Address, mode: TlsMode) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
    match file(address, "sslrootcert", "root.crt").filter(|_| mode >= TlsMode::Require) {
        Some(path) if path.as_os_str() == "system" => {
            Ok(Some(rustls_native_certs::load_native_certs().certs))
        }
        Some(path) => match file(address, "sslcrl", "root.crl") {
            Some(list) => Err(format!("scope cannot check the revocations in {}", list.display())),
            None => certificates(&path).map(Some),
        },
        None if mode >= TlsMode::VerifyCa => {
            Err("this sslmode needs sslrootcert: a file, or `system`".into())
        }
        None => Ok(None),
    }
}

/// The client's own certificate, if it has one.
fn identity(address: &Address, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, String> {
    let Some(certificate) = file(address, "sslcert", "postgresql.crt") else { return Ok(None) };
    let path = file(address, "sslkey", "postgresql.key")
        .ok_or_else(|| format!("{} needs its key, in sslkey", certificate.display()))?;
    let unread =
        |why: String| format!("cannot read {} as an unencrypted key: {why}", path.display());
    let key = PrivateKeyDer::from_pem_file(&path).map_err(|error| unread(error.to_string()))?;
    let key = provider.key_provider.load_private_key(key).map_err(|it| unread(it.to_string()))?;
    let identity = CertifiedKey::new(certificates(&certificate)?, key);
    // Any other failure is for the server to judge, which also takes version 1.
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(format!("{} is not the key of {}", path.display(), certificate.display()));
    }
    Ok(Some(identity))
}

pub struct Tls {
    pub connector: MakeRustlsConnect,
    verifier: Arc<Verifier>,
}

impl Tls {
    pub fn new(address: &Address, mode: TlsMode) -> Result<Tls, String> {
        let is = |name, value| address.setting(name) == Some(value);
        let provider = crate::base::tls::provider();
        let verifier = Arc::new(Verifier {
            roots: roots(address, mode)?,
            checks_name: mode == TlsMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
            was_called: AtomicBool::new(false),
        });
        let mut versions = Vec::new();
        versions.extend((!is("ssl_min_protocol_version", "tlsv1.3")).then_some(&TLS12));
        versions.extend((!is("ssl_max_protocol_version", "tlsv1.2")).then_some(&TLS13));
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)
            .map_err(|_| "ssl_min_protocol_version is above ssl_max_protocol_version")?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone());
        let is_anonymous = mode == TlsMode::Disable || is("sslcertmode", "disable");
        let mut config = match if is_anonymous { None } else { identity(address, &provider)? } {
            Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = !is("sslsni", "0");
        // A server insists on this with `sslnegotiation=direct`.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Tls { connector: MakeRustlsConnect::new(config), verifier })
    }

    /// Whether a server has taken up the offer of TLS.
    pub fn saw_certificate(&self) -> bool {
        self.verifier.was_called.load(Ordering::Relaxed)
    }
}

/// The key in an X.509 version 1 certificate, which the recipe in PostgreSQL's manual makes and
/// rustls does not read.
fn version_1_key(certificate: &CertificateDer) -> Option<SubjectPublicKeyInfoOwned> {
    let content = Certificate::from_der(certificate).ok()?.tbs_certificate;
    (content.version == Version::V1).then_some(content.subject_public_key_info)
}

fn check_dates(certificate: &CertificateDer, now: UnixTime) -> Result<(), CertificateError> {
    let parsed = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let dates = parsed.tbs_certificate.validity;
    if now.as_secs() < dates.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > dates.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` in the modes that encrypt without checking who answers.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
    was_called: AtomicBool,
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
        self.was_called.store(true, Ordering::Relaxed);
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = || match version_1_key(own) {
            Some(_) => Err(Error::General(VERSION_1.into())),
            None => ParsedCertificate::try_from(own),
        };
        // libpq accepts a self-signed certificate that is itself the root, and webpki does not.
        if roots.iter().any(|root| root.as_ref() == own.as_ref()) {
            check_dates(own, now)?;
        } else {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &parsed()?,
                &store,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&parsed()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(key) = version_1_key(by) else {
            return verify_tls12_signature(message, by, signed, &self.algorithms);
        };
        // rustls has no such function for a bare key in TLS 1.2.
        let schemes = self.algorithms.mapping.iter().filter(|(it, _)| *it == signed.scheme);
        let key = key.subject_public_key.raw_bytes();
        schemes
            .flat_map(|(_, algorithms)| *algorithms)
            .find(|it| it.verify_signature(key, message, signed.signature()).is_ok())
            .map(|_| HandshakeSignatureValid::assertion())
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(key) = version_1_key(by) else {
            return verify_tls13_signature(message, by, signed, &self.algorithms);
        };
        let key = key.to_der().map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
