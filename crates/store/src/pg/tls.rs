//! Which certificates a connection trusts, and which it shows. The files are found as libpq finds them.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::BuilderVerifierExt;
use x509_cert::der::Decode;

/// What a URL says of certificates.
#[derive(Clone, Debug, Default)]
pub(super) struct Tls {
    /// The certificates to trust, in place of the system's.
    pub(super) roots: Option<PathBuf>,
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
    /// Whether a server whose very certificate is among the roots may have any name.
    pub(super) accepts_any_name: bool,
}

/// Also accepts a self-signed certificate that is itself among the roots. PostgreSQL's manual makes
/// such a one, which is marked as an authority and has its host only as its common name.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    roots: Vec<CertificateDer<'static>>,
    accepts_any_name: bool,
}

impl Tls {
    pub(super) fn client_config(&self) -> Result<ClientConfig, Box<dyn Error>> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?;
        let named = |given: &Option<PathBuf>, variable| {
            given
                .clone()
                .or_else(|| env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from))
        };
        let builder = match named(&self.roots, "PGSSLROOTCERT")
            .filter(|file| file.as_os_str() != "system")
        {
            None => builder.with_platform_verifier()?,
            Some(file) => {
                let roots = CertificateDer::pem_file_iter(file)?.collect::<Result<Vec<_>, _>>()?;
                let mut store = RootCertStore::empty();
                roots.iter().try_for_each(|root| store.add(root.clone()))?;
                let usual =
                    WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone())
                        .build()?;
                let verifier = Verifier { usual, roots, accepts_any_name: self.accepts_any_name };
                builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
            }
        };
        let usual = |name| {
            Some(env::home_dir()?.join(".postgresql").join(name)).filter(|file| file.is_file())
        };
        let Some(certificate) =
            named(&self.certificate, "PGSSLCERT").or_else(|| usual("postgresql.crt"))
        else {
            return Ok(builder.with_no_client_auth());
        };
        let key = named(&self.key, "PGSSLKEY")
            .or_else(|| usual("postgresql.key"))
            .ok_or("sslcert needs sslkey")?;
        let key = provider.key_provider.load_private_key(PrivateKeyDer::from_pem_file(key)?)?;
        let chain = CertificateDer::pem_file_iter(certificate)?.collect::<Result<_, _>>()?;
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(
            chain, key,
        )))))
    }
}

impl Verifier {
    fn verify_trusted(
        &self,
        certificate: &CertificateDer<'_>,
        host: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), rustls::Error> {
        let parsed = x509_cert::Certificate::from_der(certificate)
            .map_err(|_| CertificateError::BadEncoding)?
            .tbs_certificate;
        let [from, until] = [parsed.validity.not_before, parsed.validity.not_after]
            .map(|time| time.to_unix_duration().as_secs());
        if !(from..=until).contains(&now.as_secs()) {
            return Err(CertificateError::Expired.into());
        }
        let common_name = format!("CN={}", host.to_str());
        if self.accepts_any_name
            || parsed
                .subject
                .0
                .iter()
                .any(|part| part.to_string().eq_ignore_ascii_case(&common_name))
        {
            return Ok(());
        }
        rustls::client::verify_server_name(&certificate.try_into()?, host)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.roots.iter().any(|root| root == certificate) {
            true => self
                .verify_trusted(certificate, host, now)
                .map(|()| ServerCertVerified::assertion()),
            false => self.usual.verify_server_cert(certificate, intermediates, host, ocsp, now),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
