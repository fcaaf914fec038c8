//! A scratch PostgreSQL cluster on loopback, with a certificate for `localhost`.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::cargo;

const NEW_KEY: &str = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";

pub(crate) struct Cluster {
    programs: PathBuf,
    folder: TempDir,
    port: u16,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
}

impl Cluster {
    pub(crate) fn start() -> Result<Self> {
        let this = Self {
            programs: programs().context("PostgreSQL is not installed: initdb was not found")?,
            folder: tempfile::tempdir()?,
            port: TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(),
            user: (user_id(&[])? == 0).then(|| user_id(&["postgres"])).transpose()?,
        };
        std::os::unix::fs::chown(this.folder.path(), this.user, None)?;
        this.run(&this.programs.join("initdb"), "-D data -U postgres -A trust --no-sync")?;
        this.run(
            "openssl".as_ref(),
            &format!("{NEW_KEY} -subj /CN=root -keyout root.key -out root.crt"),
        )?;
        this.run("openssl".as_ref(), &format!(
            "{NEW_KEY} -subj /CN=localhost -CA root.crt -CAkey root.key -keyout data/server.key -out data/server.crt \
             -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
        ))?;
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nssl = on\n",
            this.port
        );
        fs::write(this.folder.path().join("data/postgresql.auto.conf"), settings)?;
        this.control("start").map(|()| this)
    }

    /// With no database in it.
    pub(crate) fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}", self.port)
    }

    pub(crate) fn root_certificate(&self) -> PathBuf {
        self.folder.path().join("root.crt")
    }

    pub(crate) fn programs(&self) -> &Path {
        &self.programs
    }

    /// Ends every process at once, as a crash does, and recovers from the log.
    pub(crate) fn crash_and_restart(&self) -> Result<()> {
        self.control("restart -m immediate")
    }

    /// Counts the statements that it gets during some work, by its own log.
    pub(crate) fn statements_during(&self, work: impl FnOnce() -> Result<()>) -> Result<usize> {
        let settings = self.folder.path().join("data/postgresql.auto.conf");
        fs::write(
            &settings,
            fs::read_to_string(&settings)?
                + "log_statement = 'all'\nlog_parameter_max_length = 0\n",
        )?;
        self.control("reload")?;
        std::thread::sleep(std::time::Duration::from_millis(300));
        let count = || -> Result<usize> {
            let log = fs::read_to_string(self.folder.path().join("log"))?;
            Ok(log.matches("LOG:  execute").count() + log.matches("LOG:  statement").count())
        };
        let before = count()?;
        work()?;
        Ok(count()? - before)
    }

    /// Serves a certificate that is made as PostgreSQL's manual says, and has the roles
    /// `by_certificate` and `by_password`, which must sign in so. Gives the folder of the certificates.
    pub(crate) fn demand_credentials(&self, password: &str) -> Result<&Path> {
        let openssl = |words: &str| self.run("openssl".as_ref(), words);
        openssl(
            "req -new -x509 -days 365 -nodes -text -out data/server.crt -keyout data/server.key -subj /CN=localhost",
        )?;
        openssl("req -new -nodes -out client.csr -keyout client.key -subj /CN=by_certificate")?;
        openssl(
            "x509 -req -in client.csr -days 2 -CA root.crt -CAkey root.key -CAcreateserial -out client.crt",
        )?;
        let roles = format!(
            "CREATE ROLE by_certificate SUPERUSER LOGIN; CREATE ROLE by_password SUPERUSER LOGIN PASSWORD '{password}'"
        );
        cargo::output(Command::new(self.programs.join("psql")).args([&self.url(), "-c", &roles]))?;
        let data = self.folder.path().join("data");
        fs::write(
            data.join("pg_hba.conf"),
            "hostssl all by_certificate all cert\nhostssl all by_password all scram-sha-256\n",
        )?;
        let settings = data.join("postgresql.auto.conf");
        fs::write(&settings, fs::read_to_string(&settings)? + "ssl_ca_file = '../root.crt'\n")?;
        self.control("restart").map(|()| self.folder.path())
    }

    fn control(&self, action: &str) -> Result<()> {
        self.run(&self.programs.join("pg_ctl"), &format!("-D data -l log -w {action}"))
    }

    fn run(&self, program: &Path, words: &str) -> Result<()> {
        let mut command = Command::new(program);
        command.args(words.split_whitespace()).current_dir(self.folder.path());
        cargo::output(self.user.into_iter().fold(&mut command, CommandExt::uid)).map(drop)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.control("stop -m immediate");
    }
}

/// Debian keeps the server's programs off the PATH, where only some of them may be linked.
fn programs() -> Option<PathBuf> {
    let debian = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path().join("bin"));
    let initdb = env::split_paths(&env::var_os("PATH")?)
        .chain(debian)
        .find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    initdb.parent().map(Path::to_owned)
}

fn user_id(name: &[&str]) -> Result<u32> {
    Ok(cargo::output(Command::new("id").arg("-u").args(name))?.trim().parse()?)
}
