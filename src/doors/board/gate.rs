//! Who may come in. The board can steer agents that run code, so other users of the machine and
//! other sites in the browser may not even read it.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::log::random_id;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
    // With none at all, a browser sends its own forms with an `Origin` of null.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub struct Gate {
    port: u16,
    /// The first part of every path. A cookie would also be sent to every other port.
    pub token: String,
}

impl Gate {
    pub fn new(port: u16) -> Gate {
        Gate { port, token: hex::encode(random_id()) }
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    fn objection(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let port = if self.port == 80 { String::new() } else { format!(":{}", self.port) };
        let is_own =
            |host: &&str| matches!(host.strip_suffix(&port), Some("127.0.0.1" | "localhost"));
        let Some(host) = header(header::HOST).filter(is_own) else {
            return Some("The board answers only at the address that it printed.");
        };
        let token = request.uri().path().split('/').nth(1).unwrap_or_default();
        if header(header::ORIGIN).is_some_and(|it| it.strip_prefix("http://") != Some(host)) {
            Some("The board takes no request from another site.")
        // Hashes are compared in constant time.
        } else if blake3::hash(token.as_bytes()) != blake3::hash(self.token.as_bytes()) {
            Some(
                "This is not the board's address. Use the one that `scope board` printed, which is new each time.",
            )
        } else {
            None
        }
    }
}

pub async fn guard(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let mut response = match gate.objection(&request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
