//! Where a database is, and how its connections are secured.

use std::net::IpAddr;
use std::time::Duration;

use heeded_receipts::ledger::LedgerError;
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::Tls;
use crate::StoreError;

/// How long a host may be silent before it counts as gone.
pub(super) const SILENCE: Duration = Duration::from_secs(5);

/// A parsed `postgres://` URL. Nothing that shows it shows the password.
#[derive(Clone, Debug)]
pub(crate) struct Address {
    config: Config,
    tls: Tls,
}

/// Makes connections to one address.
pub(super) struct Connector {
    config: Config,
    tls: Option<MakeRustlsConnect>,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Result<Self, StoreError> {
        let (base, query) = url.trim().rsplit_once('?').unwrap_or((url.trim(), ""));
        if !base.starts_with("postgres://") && !base.starts_with("postgresql://") {
            return Err(StoreError::BadAddress("it does not start with postgres://"));
        }
        // The client library knows none of these as libpq spells them.
        let (mut mode, mut tls, mut others) = (None, Tls::default(), Vec::new());
        for pair in query.split('&') {
            match form_urlencoded::parse(pair.as_bytes()).next() {
                Some((name, value)) if name == "sslmode" => mode = Some(value),
                Some((name, value)) if name == "sslrootcert" => {
                    tls.roots = Some(value.into_owned().into())
                }
                Some((name, value)) if name == "sslcert" => {
                    tls.certificate = Some(value.into_owned().into())
                }
                Some((name, value)) if name == "sslkey" => {
                    tls.key = Some(value.into_owned().into())
                }
                Some(_) => others.push(pair),
                None => {}
            }
        }
        // Its error may quote the password.
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| {
            StoreError::BadAddress("it is malformed, or has a parameter that is not supported")
        })?;
        if config.get_hosts().is_empty() {
            return Err(StoreError::BadAddress("it names no host"));
        }
        let is_secured = match mode.as_deref() {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => {
                tls.roots.is_some() || tls.certificate.is_some() || !is_on_this_machine(&config)
            }
            Some(_) => return Err(StoreError::BadAddress("its sslmode is unknown")),
        };
        let connect_timeout = config.get_connect_timeout().copied().unwrap_or(SILENCE);
        config
            .ssl_mode(if is_secured { SslMode::Require } else { SslMode::Disable })
            .connect_timeout(connect_timeout)
            .keepalives_idle(SILENCE)
            .keepalives_interval(SILENCE / 5)
            .tcp_user_timeout(SILENCE * 2);
        let kept_elsewhere =
            || std::env::var("PGPASSWORD").ok().or_else(|| super::passwords::find(&config));
        if let Some(password) = config.get_password().is_none().then(kept_elsewhere).flatten() {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("heeded");
        }
        tls.accepts_any_name = matches!(mode.as_deref(), Some("require" | "verify-ca"));
        Ok(Self { config, tls })
    }

    /// Tells this database from others, whoever signs in and however.
    pub(crate) fn digest(&self) -> String {
        let it = &self.config;
        let hosts = Vec::from_iter(it.get_hosts().iter().map(|host| match host {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        }));
        let place = serde_json::json!([
            hosts,
            it.get_ports(),
            it.get_dbname().or(it.get_user()),
            it.get_options()
        ]);
        hex::encode(&blake3::hash(place.to_string().as_bytes()).as_bytes()[..6])
    }

    pub(super) fn connector(&self) -> Result<Connector, LedgerError> {
        let is_secured = self.config.get_ssl_mode() == SslMode::Require;
        let tls = is_secured.then(|| self.tls.client_config()).transpose();
        let tls = tls.map_err(|cause| {
            LedgerError::Unavailable(format!(
                "PostgreSQL: cannot load a certificate or its key: {cause}"
            ))
        })?;
        Ok(Connector { config: self.config.clone(), tls: tls.map(MakeRustlsConnect::new) })
    }
}

impl Connector {
    /// Also gives the task that drives the connection.
    pub(super) async fn connect(&self) -> Result<(Client, JoinHandle<()>), tokio_postgres::Error> {
        fn driven(
            (client, connection): (Client, impl Future + Send + 'static),
        ) -> (Client, JoinHandle<()>) {
            (client, tokio::spawn(async { drop(connection.await) }))
        }
        match &self.tls {
            Some(tls) => self.config.connect(tls.clone()).await.map(driven),
            None => self.config.connect(NoTls).await.map(driven),
        }
    }

    /// For trying every host.
    pub(super) fn patience(&self) -> Duration {
        self.config
            .get_connect_timeout()
            .unwrap_or(&SILENCE)
            .saturating_mul(self.config.get_hosts().len() as u32)
    }
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machine_is_reached_only_over_tls_unless_the_url_says_not() {
        for (rest, mode) in [
            ("db.example/h", SslMode::Require),
            ("db.example/h?sslmode=prefer", SslMode::Require),
            ("localhost,db.example/h", SslMode::Require),
            ("localhost/h?hostaddr=192.0.2.1", SslMode::Require),
            ("localhost/h?sslmode=verify-full&connect_timeout=3", SslMode::Require),
            ("db.example/h?sslmode=disable", SslMode::Disable),
            ("[::1]:5433/h", SslMode::Disable),
        ] {
            let address = Address::parse(&format!("postgres://u:hunter2@{rest}")).unwrap();
            assert_eq!(address.config.get_ssl_mode(), mode, "{rest}");
            assert!(!format!("{address:?}").contains("hunter2"));
        }
    }
}
