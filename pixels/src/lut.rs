use crate::Planes;
use crate::kernels::{self, Kernels, Task};

/// A new level for each level of red, green and blue. Grey uses the first table, and alpha is left alone.
///
/// Tables that follow each other [compose](Self::then), and [`Renderer::store`](crate::Renderer::store) takes the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lut(pub(crate) [[u8; 256]; 3]);

impl Lut {
    /// From a function of the channel and the level.
    pub fn for_each_channel(change: impl Fn(usize, u8) -> u8) -> Self {
        Self(std::array::from_fn(|channel| std::array::from_fn(|level| change(channel, level as u8))))
    }

    /// From a function of the level, for all colours.
    pub fn new(change: impl Fn(u8) -> u8) -> Self {
        Self([std::array::from_fn(|level| change(level as u8)); 3])
    }

    /// This table and then the other, as one.
    #[must_use]
    pub fn then(&self, next: &Self) -> Self {
        Self::for_each_channel(|channel, level| next.0[channel][usize::from(self.0[channel][usize::from(level)])])
    }

    /// Changes the planes in place.
    pub fn apply(&self, planes: &mut Planes) {
        struct Apply<'a>(&'a Lut, &'a mut Planes);

        impl Task for Apply<'_> {
            #[inline(always)]
            fn run<K: Kernels>(self, kernels: K) {
                for (table, plane) in self.0.0.iter().zip(self.1.iter_mut()) {
                    kernels.look_up(table, plane);
                }
            }
        }

        kernels::dispatch(Apply(self, planes));
    }

    pub(crate) fn table(&self, channel: usize) -> Option<&[u8; 256]> {
        self.0.get(channel)
    }
}
