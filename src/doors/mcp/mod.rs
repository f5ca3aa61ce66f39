//! The MCP server. While it runs, stdout belongs to the protocol.

mod input;
mod order;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::order::{Ordered, Ticket};
use super::signals::told_to_stop;
use super::tools;
use crate::base::{limits, panics, text};
use crate::domain::fleet::presence::Process;
use crate::harness;
use crate::ops::checks::jobs;
use crate::ops::operation::Tool;
use crate::ops::{Invocation, Served, harness_signs};

struct Server {
    invocation: Invocation,
    tools: Vec<&'static Tool>,
}

/// Serves until stdin ends or a signal arrives.
pub fn serve(invocation: Invocation, tools: Vec<&'static Tool>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        tokio::select! {
            outcome = run(Server { invocation, tools }) => outcome,
            outcome = told_to_stop() => outcome,
        }
    });
    jobs::shut_down();
    // Lets a write in progress finish.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}

async fn run(server: Server) -> io::Result<()> {
    // The limit is kept by `input`.
    let transport =
        AsyncRwTransport::new(input::stdin(), tokio::io::stdout()).with_max_line_length(usize::MAX);
    match server.serve(Ordered::new(transport)).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        // Harnesses start a server just to probe it.
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error.to_string())),
    }
}

impl Server {
    /// One server can serve many sessions, so the caller is worked out for each call.
    fn invocation_for(&self, context: &RequestContext<RoleServer>) -> Invocation {
        let mut invocation = self.invocation.clone();
        let client = context.client_info();
        let harness = client.as_ref().and_then(|client| harness::of_client(&client.name));
        invocation.by.harness = client.map(|client| match harness {
            Some(harness) => harness.name().to_owned(),
            None => text::line(&client.name, 64),
        });
        let id = |key| {
            Some(text::line(context.meta.get(key)?.as_str()?, limits::ID))
                .filter(|id| !id.is_empty())
        };
        invocation.by.session =
            id("sessionId").or_else(|| harness?.launch_session()).map(Into::into);
        invocation.by.agent = id("threadId")
            .filter(|thread| invocation.by.session.as_ref().is_some_and(|it| **it != **thread));
        invocation
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("scope", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::instructions(&self.tools))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.iter().map(|tool| serde_json::from_value(tool.listing()));
        let tools = tools
            .collect::<Result<_, _>>()
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().copied().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(
                tools::unknown_tool(&request.name, self.tools.iter().copied()).to_string(),
                None,
            ));
        };
        let mut invocation = self.invocation_for(&context);
        let ticket = context.extensions.remove::<Arc<Ticket>>();
        if let Some(ticket) = &ticket {
            ticket.turn().await;
        }
        if context.ct.is_cancelled() {
            // rmcp sends no reply to a cancelled call.
            return Err(ErrorData::internal_error("the call was cancelled", None));
        }
        let (ticket, cancellation) = (Mutex::new(ticket), context.ct.clone());
        invocation.served = Some(Served {
            process: Process::this(),
            tools: self.tools.iter().map(|tool| tool.name).collect(),
            stand_aside: Arc::new(move || drop(ticket.lock().map(|mut ticket| ticket.take()))),
            is_cancelled: Arc::new(move || cancellation.is_cancelled()),
        });
        let arguments = request.arguments.unwrap_or_default().into();
        let call = tokio::task::spawn_blocking(move || {
            invocation
                .by
                .harness
                .iter()
                .for_each(|harness| harness_signs::note_served(&invocation.finder, harness));
            match panics::catch(|| tools::call(tool, &invocation, arguments)) {
                Ok(reply) => reply.map_err(|error| error.to_string()),
                Err(panic) => Err(format!("scope failed on this call: {panic}")),
            }
        });
        let result = match call.await.unwrap_or_else(|error| Err(error.to_string())) {
            Ok(reply) => CallToolResult::success(vec![ContentBlock::text(reply)]),
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
        };
        Ok(result.into())
    }
}
