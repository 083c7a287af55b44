//! Images as items of a `dataloader` data set.

use ndarray::ArrayViewD;

use crate::image::Image;

impl dataloader::collate::Numeric for Image {
    type Element = u8;

    fn numbers(&self) -> ArrayViewD<'_, u8> {
        self.view().into_dyn()
    }
}

impl dataloader::collate::DefaultCollate for Image {
    type Collate = dataloader::collate::Stack;
}
