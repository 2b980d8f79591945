//! Where a PostgreSQL ledger is, and how the connection to it is protected.

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::LedgerError;
use crate::error::{DatabaseErrorKind, Result, StoreError};

const DEFAULT_PORT: u16 = 5432;

/// A `postgres://` URL. It prints without its user and password.
///
/// A connection to another machine uses TLS unless `sslmode=disable` says otherwise, and one to
/// this machine only if `sslmode` asks for it. A certificate is always checked, against the
/// system's authorities or those in the file that `sslrootcert` names.
#[derive(Clone, PartialEq, Eq)]
pub struct PostgresUrl {
    config: Config,
    /// The same for each host alone, if it lists several.
    each_host: Vec<Config>,
    authorities: Option<PathBuf>,
}

impl PostgresUrl {
    /// Whether `text` is meant as one, and not as the path of a file.
    pub fn is_meant_by(text: &str) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme))
    }

    /// The password, so that it can be scrubbed from what others say.
    pub fn password(&self) -> Option<Cow<'_, str>> {
        self.config.get_password().map(String::from_utf8_lossy)
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    pub(super) fn each_host(&self) -> &[Config] {
        &self.each_host
    }

    pub(super) fn tls(&self) -> Result<MakeRustlsConnect> {
        let untrusted = |error| StoreError::Database(DatabaseErrorKind::Untrusted, error);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authorities {
            _ if self.config.get_ssl_mode() == SslMode::Disable => Vec::new(),
            Some(file) => (CertificateDer::pem_file_iter(file).and_then(Iterator::collect))
                .map_err(|error| untrusted(format!("sslrootcert: {error}").into()))?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(deprecated, reason = "the other provider would be a second one in the binary")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| untrusted(error.into()))?;
        Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
    }

    fn parse(text: &str) -> Result<Self> {
        let (base, query) = text.split_once('?').unwrap_or((text, ""));
        // The rest of such a password would be taken for a host or an option, and be printed.
        if base.matches('@').count() > 1 || query.contains('@') {
            let rule =
                "except before the host, `@` is written `%40`, and in a password `?` is `%3F`";
            return Err(StoreError::Url(rule.to_owned()));
        }
        let (mut mode, mut authorities, mut others) = (None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match url::form_urlencoded::parse(pair.as_bytes()).next() {
                Some((key, value)) if key == "sslmode" => mode = Some(value),
                Some((key, value)) if key == "sslrootcert" => {
                    authorities = (value != "system").then(|| PathBuf::from(&*value));
                }
                _ => others.push(pair),
            }
        }
        let mut config =
            Config::from_str(&format!("{base}?{}", others.join("&"))).map_err(|error| {
                let why = std::error::Error::source(&error).map(ToString::to_string);
                StoreError::Url(why.unwrap_or_else(|| error.to_string()))
            })?;
        if !Self::is_meant_by(text) || config.get_hosts().is_empty() {
            return Err(StoreError::Url(
                "it must begin with `postgres://` and name a host".to_owned(),
            ));
        }
        let is_plain = match mode.as_deref() {
            Some("disable") => true,
            Some("require" | "verify-ca" | "verify-full") => false,
            None | Some("allow" | "prefer")
                if config.get_channel_binding() == ChannelBinding::Require =>
            {
                false
            }
            None | Some("allow" | "prefer") => authorities.is_none() && is_local(&config),
            Some(other) => return Err(StoreError::Url(format!("`{other}` is not an sslmode"))),
        };
        let mut each_host = with_each_host(&config, base, &others).unwrap_or_default();
        for config in each_host.iter_mut().chain([&mut config]) {
            config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
            // A standby may not have the latest payment, and would say that it was never made.
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
            if config.get_application_name().is_none() {
                config.application_name("bursar");
            }
        }
        Ok(Self { config, each_host, authorities })
    }
}

/// `all`, which was read from `base` and `options`, once for each of its hosts. `None` if it has one.
fn with_each_host(all: &Config, base: &str, options: &[&str]) -> Option<Vec<Config>> {
    all.get_hosts().get(1)?;
    // A config cannot lose a host, so the URL is read again without any.
    let start = base.find('@').or_else(|| Some(base.find("//")? + 1))? + 1;
    let path = base[start..].find('/').map_or("", |at| &base[start + at..]);
    let is_place =
        |it: &&str| ["host=", "hostaddr=", "port="].iter().any(|key| it.starts_with(key));
    let options = Vec::from_iter(options.iter().copied().filter(|it| !is_place(it))).join("&");
    let bare = Config::from_str(&format!("{}{path}?{options}", &base[..start])).ok()?;
    let each = all.get_hosts().iter().enumerate().map(|(at, host)| {
        let mut one = bare.clone();
        match host {
            Host::Tcp(name) => one.host(name),
            #[cfg(unix)]
            Host::Unix(folder) => one.host_path(folder),
        };
        all.get_hostaddrs().get(at).map(|address| one.hostaddr(*address));
        all.get_ports().get(at).or(all.get_ports().first()).map(|port| one.port(*port));
        one
    });
    Some(each.collect())
}

fn is_local(config: &Config) -> bool {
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

impl FromStr for PostgresUrl {
    type Err = LedgerError;

    fn from_str(text: &str) -> Result<Self, LedgerError> {
        Ok(Self::parse(text)?)
    }
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = &self.config;
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name,
            _ => "localhost",
        };
        let port = config.get_ports().first().unwrap_or(&DEFAULT_PORT);
        let name = config.get_dbname().or(config.get_user()).unwrap_or_default();
        write!(f, "postgres://{host}:{port}/{name}")?;
        config.get_options().map_or(Ok(()), |options| write!(f, "?options={options}"))
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests;
