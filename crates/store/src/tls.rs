//! `sslmode` and `sslrootcert`, as libpq means them, but with a safe default.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use postgres::Config;
use postgres::config::{Host, SslMode};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, Default)]
pub struct Tls {
    pub mode: Option<String>,
    pub roots: Option<PathBuf>,
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    pub fn apply(&self, config: &mut Config) -> Result<MakeRustlsConnect> {
        let (transport, checks_issuer, checks_name) = self.policy(config)?;
        config.ssl_mode(transport);
        #[allow(deprecated, reason = "the provider with post-quantum key exchange is a large C library to build")]
        let provider = Arc::new(ring::default_provider());
        let roots = checks_issuer.then(|| self.load_roots()).transpose()?;
        let verifier = Verifier { roots, checks_name, algorithms: provider.signature_verification_algorithms };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
    }

    /// Whether to encrypt, whether to check the certificate's issuer, and whether its name.
    fn policy(&self, config: &Config) -> Result<(SslMode, bool, bool)> {
        let is_here = |host: &Host| match host {
            Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
            Host::Unix(_) => true,
        };
        let is_local = config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let usual = if is_local && self.roots.is_none() { "prefer" } else { "verify-full" };
        Ok(match self.mode.as_deref().unwrap_or(usual) {
            "disable" => (SslMode::Disable, false, false),
            "allow" | "prefer" => (SslMode::Prefer, false, false),
            "require" => (SslMode::Require, self.roots.is_some(), false),
            "verify-ca" => (SslMode::Require, true, false),
            "verify-full" => (SslMode::Require, true, true),
            _ => bail!("`sslmode` must be disable, prefer, require, verify-ca or verify-full"),
        })
    }

    fn load_roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        match self.roots.as_ref().filter(|path| path.as_os_str() != "system") {
            Some(path) => {
                let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
                roots.add_parsable_certificates(
                    certificates.with_context(|| format!("cannot read {}", path.display()))?,
                );
                ensure!(!roots.is_empty(), "{} holds no certificate in PEM form", path.display());
            }
            None => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
        }
        Ok(roots)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _stapled: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_elsewhere_must_prove_its_name_by_default() {
        let policy = |url: &str| Tls::default().policy(&url.parse().unwrap()).unwrap();
        for url in
            ["postgres://db.example/x", "postgres://localhost,192.0.2.1/x", "postgres://localhost/x?hostaddr=192.0.2.1"]
        {
            assert_eq!(policy(url), (SslMode::Require, true, true), "{url}");
        }
        for url in ["postgres://localhost/x", "postgres://[::1]:5/x", "postgres:///x?host=/run/postgresql"] {
            assert_eq!(policy(url), (SslMode::Prefer, false, false), "{url}");
        }
    }
}
