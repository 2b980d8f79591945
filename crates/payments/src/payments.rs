//! The handle that a program holds.

use std::sync::Arc;

use chain_exec::ToolboxBuilder;

use crate::Resources;
use crate::tools::{MANIFESTS, PaymentPrimitive};

/// One wallet's payments. Cheap to clone.
#[derive(Clone)]
pub struct Payments {
    resources: Arc<dyn Resources>,
}

impl Payments {
    /// Nothing is opened or contacted until a call needs it.
    pub fn new(resources: Arc<dyn Resources>) -> Self {
        Self { resources }
    }

    /// Adds the `payment` primitive and the tools that resolve to it.
    pub fn install(&self, toolbox: ToolboxBuilder) -> ToolboxBuilder {
        let toolbox = toolbox.primitive(Arc::new(PaymentPrimitive::new(self.resources.clone())));
        MANIFESTS.iter().fold(toolbox, |toolbox, &(file, yaml)| toolbox.builtin(file, yaml))
    }
}
