#!/usr/bin/perl
# Runs MXNet's ImageRecordIter from Perl, and prints a checksum of the images and labels. It needs FFI::Platypus.
#
#   checksum.pl PREFIX/lib/librecfeed_c.so 2 path_imgrec=train.rec data_shape='(3,224,224)' batch_size=32 preprocess_threads=4

use strict;
use warnings;

use FFI::Platypus 2.00;
use FFI::Platypus::Buffer qw(buffer_to_scalar);

my ($library, $epochs, @pairs) = @ARGV;
die "usage: checksum.pl LIBRARY EPOCHS NAME=VALUE...\n" unless @pairs;

my $ffi = FFI::Platypus->new(api => 2, lib => $library);
$ffi->mangler(sub { "recfeed_$_[0]" });
$ffi->attach(last_error        => []                                                        => 'string');
$ffi->attach(loader_open_mxnet => ['string', 'size_t', 'string[]', 'string[]', 'opaque*'] => 'int');
$ffi->attach(loader_next       => ['opaque', 'opaque*']                                     => 'int');
$ffi->attach(loader_free       => ['opaque']                                                => 'void');
$ffi->attach(batch_data        => ['opaque', 'string', 'opaque*', 'size_t*']                => 'int');
$ffi->attach(batch_free        => ['opaque']                                                => 'void');

sub check {
    my ($status) = @_;
    die last_error() . "\n" if $status;
}

# A copy of one of a batch's arrays, for `unpack` or PDL.
sub bytes_of {
    my ($batch, $name) = @_;
    my ($data, $len) = (undef, 0);
    check(batch_data($batch, $name, \$data, \$len));
    return buffer_to_scalar($data, $len);
}

my %parameters = map { split /=/, $_, 2 } @pairs;
my @keys       = keys %parameters;
check(loader_open_mxnet('ImageRecordIter', scalar @keys, \@keys, [@parameters{@keys}], \my $loader));

my ($checksum, $images) = (0, 0);
for (1 .. $epochs) {
    while (1) {
        check(loader_next($loader, \my $batch));
        last unless defined $batch;
        my @filler = unpack 'C*', bytes_of($batch, 'filler');
        for my $array (map { bytes_of($batch, $_) } qw(data labels)) {
            my $row_bytes = length($array) / @filler;
            $checksum = ($checksum * 31 + unpack('%32L*', $_)) % 2**32 for unpack "(a$row_bytes)*", $array;
        }
        $images += grep { !$_ } @filler;
        batch_free($batch);
    }
}
loader_free($loader);
printf "%d images, checksum %08x\n", $images, $checksum;
