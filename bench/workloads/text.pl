# Regular expressions, hashes and sorting in an interpreter that walks a tree.
use strict;
use warnings;

my ($state, %count, %length_of) = (7);
sub next_random { $state = ($state * 1103515245 + 12345) % 2147483648; return $state >> 8 }

for my $line (1 .. 120000) {
    my $text = join ' ', map { sprintf 'k%x=%d', next_random() % 5000, next_random() % 1000 } 1 .. 6;
    $text =~ s/=(\d)\b/=0$1/g;
    while ($text =~ /(\w+)=(\d+)/g) {
        $count{$1} += $2;
        $length_of{length $1}++;
    }
}
my @keys = sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count;
print "$keys[0] $count{$keys[0]} ", scalar(keys %length_of), "\n";
