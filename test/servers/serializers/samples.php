<?php
// Prints values as Laravel's cache stores them, which is by serialize.
namespace Shop;

enum State: string { case Paid = 'paid'; }
class Entity { private $id = PHP_INT_MIN; protected $kind = 'é😀";'; }
class Invoice extends Entity { public $state = State::Paid; private $weight = 2.0; public $parent = null; }
class Moment extends \DateTimeImmutable {}
class OwnForm { function __serialize() { return [1, 2]; } }

function show($name, $value) { echo "php $name\t", base64_encode(serialize($value)), "\n"; }

$shared = (object) ['n' => 1];
$list = ['a'];
$cycle = new Invoice();
$cycle->parent = $cycle;
show('invoice', new Invoice());
show('arrays', ['list' => ['a', 'b'], 'gaps' => [0 => 'a', 7 => 'b'], 'empty' => [], 'wrapped' => new \ArrayObject(['a' => 1]), 'floats' => [0.1, 1e25]]);
show('shared', ['a' => &$list, 'b' => &$list, 'c' => $shared, 'd' => $shared, 'e' => State::Paid, 'f' => State::Paid, 'g' => $other = new \stdClass(), 'h' => $other]);
show('times', ['zone' => new Moment('2024-07-01 10:00:00.25 Europe/Oslo'), 'offset' => new \DateTime('2024-07-01T10:00:00-03:30'), 'utc' => new \DateTime('2024-07-01T10:00:00.000001Z'), 'epoch' => new \DateTime('@0')]);
show('cycle', $cycle);
show('own form', ['a' => new OwnForm(), 'n' => 1]);
for ($number = 0; ($line = fgets(STDIN)) !== false; $number++) show($number, json_decode($line));
