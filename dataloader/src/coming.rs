/// The data of one batch, which a job has been [told of](crate::Fill::announce).
///
/// It is dropped once the batch is handed out or no longer wanted. None of its calls may wait.
pub trait Coming: Send {
    /// The memory that it takes once it is here.
    fn bytes(&self) -> u64;

    /// Begins to fetch it.
    fn start(&self);
}
