//! Listening, and deciding whether a request is the owner's.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use heeded::{Error, ErrorKind, Heeded, LessonFilter, Result};
use heeded_http::{Origins, status_of};
use maud::html;

use crate::fields::Fields;
use crate::html::layout;
use crate::routes;
use crate::session::{Session, signed_out};

const MAX_FORM_BYTES: usize = 256 << 10;

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Under `no-referrer`, a browser would send our own forms with no origin.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

const ASSETS: [(&str, &str, &str); 3] = [
    ("/style.css", "text/css", include_str!("../assets/style.css")),
    ("/live.js", "text/javascript", include_str!("../assets/live.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// One project's dashboard, bound to a port on loopback.
pub struct Dashboard {
    listener: TcpListener,
    pages: Pages,
}

/// The same pages, for a server of one's own.
pub struct Pages(Arc<Site>);

struct Site {
    origins: Origins,
    session: Session,
    /// Is given a new link whenever one is used up. Without it, there is only ever one.
    on_link: Option<OnLink>,
}

type OnLink = Box<dyn Fn(&str) + Send + Sync>;

impl Dashboard {
    /// Binds this port or, with 0 or where another dashboard has it, a free one. An agent's service is refused.
    pub fn bind(owner: Heeded, port: u16) -> Result<Self> {
        let session = Session::new(owner)?;
        let on = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = on(port)
            .or_else(|taken| if has_a_dashboard(port) { on(0) } else { Err(taken) })
            .map_err(unservable)?;
        let origins = Origins::new(listener.local_addr().map_err(unservable)?, None)?;
        Ok(Self { listener, pages: Pages(Arc::new(Site { origins, session, on_link: None })) })
    }

    /// The link that signs one browser in, once.
    pub fn link(&self) -> String {
        self.pages.link()
    }

    /// Serves until the process ends.
    pub fn serve(self) -> Result<()> {
        let Self { listener, pages } = self;
        let site = pages.0.clone();
        // So that the first pages of a large project do not wait for these.
        std::thread::spawn(move || {
            (
                site.session.reports().is_ok(),
                site.session.owner.lesson_page(LessonFilter::Active, "", 0, 0).is_ok(),
            )
        });
        let serve = async {
            listener.set_nonblocking(true)?;
            axum::serve(tokio::net::TcpListener::from_std(listener)?, pages.router()).await
        };
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .and_then(|it| it.block_on(serve))
            .map_err(unservable)
    }
}

impl Pages {
    /// `on_link` is given the first link now, and the next whenever one is used up.
    pub fn new(
        owner: Heeded,
        origins: crate::Origins,
        on_link: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut site = Site { origins: origins.0, session: Session::new(owner)?, on_link: None };
        on_link(&site.link());
        site.on_link = Some(Box::new(on_link));
        Ok(Self(site.into()))
    }

    /// The link that signs one browser in, once.
    pub fn link(&self) -> String {
        self.0.link()
    }

    /// It answers every path that the router which it is merged into does not.
    pub fn router(&self) -> Router {
        Router::new()
            .fallback(handle)
            .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
            .with_state(self.0.clone())
    }
}

async fn handle(
    State(site): State<Arc<Site>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: std::result::Result<Bytes, BytesRejection>,
) -> Response {
    let answer = tokio::task::spawn_blocking(move || {
        let body = body.map_err(|_| {
            Error::new(
                "body_too_large",
                "the form is over the limit of 256 KiB",
                "go back, and shorten it",
            )
        });
        body.and_then(|body| site.answer(&method, &uri, &headers, &body))
            .unwrap_or_else(|error| refusal(&error, &Fields::default()))
    });
    let mut response =
        answer.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response());
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

impl Site {
    fn answer(
        &self,
        method: &Method,
        uri: &Uri,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Response> {
        self.origins.check(headers, true)?;
        let is_change = *method == Method::POST;
        let fields = Fields::parse(if is_change {
            body
        } else {
            uri.query().unwrap_or_default().as_bytes()
        });
        if !is_change && *method != Method::GET {
            return Ok(StatusCode::METHOD_NOT_ALLOWED.into_response());
        } else if let Some((_, kind, content)) =
            ASSETS.iter().find(|(path, ..)| *path == uri.path())
        {
            return Ok(([(header::CONTENT_TYPE, *kind)], *content).into_response());
        }
        let is_from_elsewhere = headers
            .get("sec-fetch-site")
            .map_or(headers.contains_key(header::REFERER), |site| site == "cross-site");
        let answer = match (self.is_signed_in(headers) && !self.session.is_shut_out(), uri.path()) {
            (false, "/enter") => self.enter(&fields, is_change, is_from_elsewhere && !is_change),
            (false, _) => Err(signed_out()),
            (true, "/enter") => Ok(Redirect::to("/").into_response()),
            (true, _) if is_change && !self.session.csrf.is(fields.text("csrf")) => {
                Err(forbidden("this form is not from this session"))
            }
            (true, path) => Ok(routes::answer(&self.session, is_change, path, &fields)),
        };
        // Only our own forms can post, so nobody else's words are shown back.
        let posted = if is_change { fields } else { Fields::default() };
        Ok(answer.unwrap_or_else(|error| refusal(&error, &posted)))
    }

    fn link(&self) -> String {
        format!("{}/enter?code={}", self.origins.first(), self.session.code())
    }

    fn is_signed_in(&self, headers: &HeaderMap) -> bool {
        let mut cookies = headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|it| it.to_str().ok())
            .flat_map(|it| it.split(';'));
        cookies.any(|it| {
            it.trim()
                .strip_prefix(&self.cookie_name())
                .is_some_and(|value| self.session.cookie.is(value))
        })
    }

    fn enter(
        &self,
        fields: &Fields,
        has_passphrase: bool,
        is_from_elsewhere: bool,
    ) -> Result<Response> {
        let code = fields.text("code");
        let signed_in =
            self.session.sign_in(code, has_passphrase.then(|| fields.text("passphrase")));
        if let Some(on_link) = &self.on_link
            && self.session.renew_link()?
        {
            on_link(&self.link());
        }
        let onward = match is_from_elsewhere {
            true => Html(layout::onward().into_string()).into_response(),
            false => Redirect::to("/").into_response(),
        };
        match signed_in {
            Ok(()) => {
                let cookie = format!(
                    "{}{}; HttpOnly; SameSite=Strict; Path=/{}",
                    self.cookie_name(),
                    self.session.cookie.0,
                    if self.origins.first().starts_with("https:") { "; Secure" } else { "" }
                );
                Ok(([(header::SET_COOKIE, cookie)], onward).into_response())
            }
            Err(error) if error.kind() == ErrorKind::Locked && self.session.is_link(code) => Ok((
                StatusCode::UNAUTHORIZED,
                Html(layout::passphrase(code, has_passphrase).into_string()),
            )
                .into_response()),
            // This browser may be signed in already, and have held its cookie back.
            Err(_) if is_from_elsewhere => Ok(onward),
            Err(error) if error.kind() == ErrorKind::Locked => Err(signed_out()),
            Err(error) => Err(error),
        }
    }

    /// A browser keeps one jar for all of a host's ports.
    fn cookie_name(&self) -> String {
        format!("heeded-{}=", self.origins.port())
    }
}

/// The owner may have spent that one's link, and must still get in.
fn has_a_dashboard(port: u16) -> bool {
    let ask = || {
        let (mut stream, mut answer) =
            (TcpStream::connect((Ipv4Addr::LOCALHOST, port))?, String::new());
        stream.set_read_timeout(Some(Duration::from_secs(2)))?;
        write!(stream, "GET / HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\n\r\n")?;
        stream.take(8 << 10).read_to_string(&mut answer).map(|_| answer)
    };
    ask().is_ok_and(|answer| answer.contains("Not signed in · Heeded"))
}

/// It names no project, since the asker may be anybody.
fn refusal(error: &Error, posted: &Fields) -> Response {
    let title = if error.kind() == ErrorKind::SignedOut { "Not signed in" } else { "Refused" };
    let body = html! { (layout::failure(error)) (layout::what_was_typed(posted)) };
    (status_of(error), Html(layout::bare(title, &body).into_string())).into_response()
}

fn forbidden(message: &str) -> Error {
    Error::new("forbidden", message, "open the dashboard by its own link, and try again")
}

fn unservable(cause: std::io::Error) -> Error {
    Error::new(
        "port_unavailable",
        format!("cannot serve the dashboard: {cause}"),
        "choose another --port, or leave it out",
    )
}
