//! Requests into calls, and their outcomes into replies. Only `act` changes anything.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{DefaultBodyLimit, Form, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, Sse};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};

use super::gate::{self, Gate};
use super::pages::{Asked, Pages};
use super::workers::{Worker, Workers};
use crate::base::{panics, text};
use crate::domain::Code;
use crate::error::{Error, Result};
use crate::ops::board::action::Action;
use crate::views::board;

/// Room for a title and a description of the longest kind, with each byte spelt in three.
const BODY: usize = 512 << 10;
/// How often a stream looks for a new head, and how long it may say nothing.
const LOOK: Duration = Duration::from_millis(100);
const QUIET: Duration = Duration::from_millis(700);

type Maker = fn(&Pages, &Asked) -> Result<String>;

pub fn all(gate: Arc<Gate>, pages: Arc<Pages>, workers: &Workers) -> Router {
    let Workers { live, review, past } = workers;
    let page = |make, worker: &Worker| page(make, worker.clone(), past.clone());
    let file = |kind: &'static str, content: String| {
        get(async move || ([(header::CONTENT_TYPE, kind)], content))
    };
    let routes = [
        ("", page(Pages::overview, live)),
        ("history", page(Pages::history, past)),
        ("graph", page(Pages::graph, live)),
        ("goal", page(Pages::goal, review)),
        ("output", plain(Pages::output, review.clone())),
        ("diff", plain(Pages::diff, review.clone())),
        ("events", get(events)),
        ("act", post(act)),
        ("board.css", file("text/css; charset=utf-8", board::style())),
        ("board.js", file("text/javascript; charset=utf-8", board::SCRIPT.into())),
        ("icon.svg", file("image/svg+xml", board::ICON.into())),
    ];
    let top = format!("/{}/", gate.token);
    let router = routes
        .into_iter()
        .fold(Router::new(), |router, (path, it)| router.route(&format!("{top}{path}"), it));
    router
        .route(top.clone().trim_end_matches('/'), get(async move || Redirect::to(&top)))
        .fallback(async || (StatusCode::NOT_FOUND, "The board has no such page."))
        .layer(DefaultBodyLimit::max(BODY))
        .layer(middleware::from_fn_with_state(gate, gate::guard))
        .with_state(pages)
}

/// Runs an operation off the server's thread. A failure comes with its status and its words.
async fn call<T: Send + 'static>(
    worker: Option<&Worker>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, (StatusCode, String)> {
    let work = || panics::catch(work);
    let outcome = match worker {
        Some(worker) => worker.run(work).await,
        None => tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string()),
    };
    let error = match outcome.flatten() {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error,
        Err(panic) => {
            return Err((StatusCode::INTERNAL_SERVER_ERROR, format!("scope failed: {panic}")));
        }
    };
    let (status, why) = match &error {
        Error::Refused(it) if it.code == Code::Outdated => (StatusCode::CONFLICT, it.for_person()),
        Error::Refused(it) => (StatusCode::UNPROCESSABLE_ENTITY, it.for_person()),
        _ => (StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
    };
    let mut letters = why.chars();
    let why =
        String::from_iter(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters));
    Err((status, text::printable(&why).into_owned()))
}

fn page(make: Maker, present: Worker, past: Worker) -> MethodRouter<Arc<Pages>> {
    get(
        async move |State(pages): State<Arc<Pages>>,
                    Query(asked): Query<Asked>,
                    headers: HeaderMap| {
            let worker = if asked.at.is_some() { &past } else { &present };
            let html = match call(Some(worker), move || make(&pages, &asked)).await {
                Ok(html) => html,
                Err((status, why)) => {
                    return (status, Html(board::trouble(&why, &[]))).into_response();
                }
            };
            let version = format!("\"{}\"", &blake3::hash(html.as_bytes()).to_hex()[..24]);
            match headers.get(header::IF_NONE_MATCH).is_some_and(|it| *it == version) {
                true => StatusCode::NOT_MODIFIED.into_response(),
                false => ([(header::ETAG, version)], Html(html)).into_response(),
            }
        },
    )
}

fn plain(make: Maker, worker: Worker) -> MethodRouter<Arc<Pages>> {
    get(async move |State(pages): State<Arc<Pages>>, Query(asked): Query<Asked>| {
        call(Some(&worker), move || {
            make(&pages, &asked).map(|it| text::printable(&it).into_owned())
        })
        .await
    })
}

/// Says when it is worth asking for the page again, and by that also that the server is there.
async fn events(State(pages): State<Arc<Pages>>) -> impl IntoResponse {
    let next = async move |(pages, told): (Arc<Pages>, Option<_>)| {
        let began = Instant::now();
        loop {
            let asked = pages.clone();
            let head = call(None, move || asked.head()).await.ok();
            if head != told || began.elapsed() >= QUIET {
                let event = Event::default().data(head.map_or(0, |it| it.seq).to_string());
                return Some((
                    Ok::<_, Infallible>(event.retry(Duration::from_secs(1))),
                    (pages, head),
                ));
            }
            tokio::time::sleep(LOOK).await;
        }
    };
    Sse::new(futures_util::stream::unfold((pages, None), next))
}

async fn act(
    State(pages): State<Arc<Pages>>,
    headers: HeaderMap,
    Form(action): Form<Action>,
) -> Response {
    let action = Arc::new(action);
    let outcome = call(None, {
        let action = action.clone();
        move || pages.act(&action)
    });
    let is_script = headers.get(header::ACCEPT).is_some_and(|it| it == "text/plain");
    match outcome.await {
        outcome if is_script => outcome.into_response(),
        Ok(_) => {
            let track = action.fields.track.parse().ok();
            Redirect::to(&board::Links { track, ..board::Links::default() }.to("", &[]))
                .into_response()
        }
        Err((status, why)) => {
            (status, Html(board::trouble(&why, &[&action.fields.text, &action.fields.description])))
                .into_response()
        }
    }
}
