//! Making the calls on one connection take effect in the order in which they arrived.
//!
//! rmcp runs each request as its own task, so the transport is the last place that knows the
//! order. It gives each call a ticket there.

use std::collections::BTreeSet;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientRequest, GetExtensions, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::watch;

type Waiting = watch::Sender<BTreeSet<u64>>;

/// A place in the line. Dropping it lets the next call go, even if this one never ran.
pub struct Ticket {
    number: u64,
    waiting: Waiting,
}

impl Ticket {
    pub async fn turn(&self) {
        // The ticket itself keeps the channel open.
        let _ = self.waiting.subscribe().wait_for(|line| line.first() == Some(&self.number)).await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.waiting.send_modify(|line| _ = line.remove(&self.number));
    }
}

pub struct Ordered<T> {
    inner: T,
    issued: u64,
    waiting: Waiting,
    ended: bool,
}

impl<T> Ordered<T> {
    pub fn new(inner: T) -> Ordered<T> {
        Ordered { inner, issued: 0, waiting: Waiting::default(), ended: false }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Ordered<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(item)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let received = if self.ended { None } else { self.inner.receive().await };
        let Some(mut message) = received else {
            // rmcp gives up on unanswered calls soon after the input ends, and a script may have
            // piped in many.
            self.ended = true;
            let _ = self.waiting.subscribe().wait_for(BTreeSet::is_empty).await;
            return None;
        };
        if let JsonRpcMessage::Request(message) = &mut message
            && matches!(message.request, ClientRequest::CallToolRequest(_))
        {
            self.issued += 1;
            self.waiting.send_modify(|line| _ = line.insert(self.issued));
            let ticket = Ticket { number: self.issued, waiting: self.waiting.clone() };
            message.request.extensions_mut().insert(Arc::new(ticket));
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
