//! The protocol, on standard input and output.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::Mutex;

use super::question::Request;
use super::supervisor::{Launch, Supervisor};
use super::{Failure, pages, tools};

struct Server {
    tools: Vec<Tool>,
    tree: Arc<Mutex<Supervisor>>,
    /// For questions with a base, which need two scans of their own. The others do not wait for those.
    comparison: Arc<Mutex<Supervisor>>,
}

/// Serves one client, until it closes standard input.
pub fn serve(launch: Launch) -> Result<(), Failure> {
    let supervisor = || Arc::new(Mutex::new(Supervisor::new(launch.clone())));
    let server = Server { tools: tools::all(), tree: supervisor(), comparison: supervisor() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let done = runtime.block_on(async {
        match server.serve((tokio::io::stdin(), tokio::io::stdout())).await {
            Ok(running) => _ = running.waiting().await?,
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    });
    // A scan that is still running has nobody to answer.
    runtime.shutdown_background();
    done
}

impl Server {
    /// The scan of a cancelled call goes on, so that a client which timed out gets its answer when it asks again.
    async fn ask(
        &self,
        request: Request,
        context: &RequestContext<RoleServer>,
    ) -> Result<String, String> {
        let queue = if request.question.base().is_some() { &self.comparison } else { &self.tree };
        let mut supervisor = queue.clone().lock_owned().await;
        if context.ct.is_cancelled() {
            return Err("the call was cancelled".into());
        }
        let answer = tokio::task::spawn_blocking(move || supervisor.ask(&request)).await;
        answer.map_err(|error| error.to_string())?
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fieldtrace", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.tools.iter().any(|tool| tool.name == call.name) {
            let names: Vec<_> = self.tools.iter().map(|tool| &*tool.name).collect();
            let message = format!("there is no such tool; choose one of: {}", names.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        }
        let answer = match tools::parse(&call.name, call.arguments.unwrap_or_default()) {
            Ok(request) => self.ask(request, &context).await,
            Err(mistake) => Err(mistake),
        };
        let result = match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(pages::short(&error))]),
        };
        Ok(result.into())
    }
}
