//! `mean_img` files.
#![no_main]

use imageiter::MeanImage;
use imageiter::mxnet::read_mean_image;
use recfeed_fuzz::file;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(mean) = read_mean_image(file("mean.nd", input)) {
        assert!(size_of_val(mean.values()) < input.len());
        assert!(MeanImage::new(mean.size(), mean.values().to_vec()).is_ok_and(|again| again == mean));
    }
});
