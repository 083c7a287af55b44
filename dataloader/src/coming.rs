/// The data of one batch, which a job has been [told of](crate::Fill::announce).
///
/// It is dropped once the batch is handed out or no longer wanted. None of its calls may wait.
pub trait Coming: Send {
    /// The memory that it takes once it is here.
    fn bytes(&self) -> u64;

    /// Begins to fetch it.
    fn start(&self);
}

/// The data of one batch from several places.
impl Coming for Vec<Box<dyn Coming>> {
    fn bytes(&self) -> u64 {
        self.iter().map(|part| part.bytes()).sum()
    }

    fn start(&self) {
        self.iter().for_each(|part| part.start());
    }
}

impl dyn Coming {
    /// What several sources have announced for one batch, or `None` if none has announced anything.
    pub fn joined(parts: impl IntoIterator<Item = Option<Box<Self>>>) -> Option<Box<Self>> {
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| Box::new(parts) as _)
    }
}
