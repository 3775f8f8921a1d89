# Changes whose tests do not hold them, and well tested ones beside them. hollow.py has the projects that they change.
# `adds` goes at the end of the source file, `edits` is text in it that becomes `to`,
# and `test` is the body of one new test.
# A comment of `!` marks the line that no test would miss.

hollow:
  python:
    separator in a call:
      adds: |-
        def codes(text):
            parts = text.split(";")  # !
            return parts
      test: assert shop.codes("a") == ["a"]
    wrong exception type:
      adds: |-
        def need(n):
            if n < 0:
                raise KeyError("negative")  # !
            return n
      test: |-
        assert shop.need(0) == 0
        with pytest.raises(Exception):
            shop.need(-1)
    decorator:
      adds: |-
        def checked(f):
            return lambda n: f(abs(n))
        @checked  # !
        def root(n):
            return n * 3
      test: |-
        assert shop.checked(str)(-1) == "1"
        assert shop.root(4) == 12
    handler for a second error:
      adds: |-
        def parse(text):
            try:
                return int(text)
            except (ValueError, TypeError):  # !
                return -1
      test: |-
        assert shop.parse("3") == 3
        assert shop.parse("x") == -1
    regex too loose:
      adds: |-
        import re
        def is_code(text):
            return bool(re.fullmatch(r"[A-Z]{3}-\d+", text))  # !
      test: assert shop.is_code("ABC-1") is True
    slice bound:
      adds: |-
        def top(items, n):
            return sorted(items)[:n]  # !
      test: assert shop.top([2, 1], 5) == [1, 2]
    sum of one:
      adds: |-
        def total(items):
            result = 0
            for item in items:
                result += item  # !
            return result
      test: assert shop.total([3]) == 3
    two times two:
      adds: |-
        def price(count, each):
            return count + each  # !
      test: assert shop.price(2, 2) == 4
    printed output:
      adds: |-
        def receipt(n):
            print(f"Total: {n + 1}")  # !
      test: shop.receipt(3)
    only imported:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: from shop import price
    only seen to exist:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: assert callable(getattr(shop, 'price', None))
    called and not checked:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: shop.price(3, 5)
    checked for None:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: assert shop.price(3, 5) is not None
    checked for its type:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: assert isinstance(shop.price(3, 5), int)
    compared with itself:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: assert shop.price(3, 5) == shop.price(3, 5)
    mocked:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: |-
        with mock.patch('shop.price', return_value=15):
            assert shop.price(3, 5) == 15
    failure swallowed:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: |-
        try:
            assert shop.price(3, 5) == 15
        except AssertionError:
            pass
    checked in a loop over nothing:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: |-
        price = shop.price
        for n in []:
            assert price(n, 1) == n
    zeros, where all operators agree:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: assert shop.price(0, 0) == 0
    any error will do:
      adds: |-
        def price(count, each):
            return count - each  # !
      test: |-
        price = shop.price
        with pytest.raises(Exception):
            price(3)
    only the length:
      adds: |-
        def doubled(ns):
            return [n + n for n in ns]  # !
      test: assert len(shop.doubled([1])) == 1
    only the keys:
      adds: |-
        def bill(n):
            return {'total': abs(n)}  # !
      test: assert 'total' in shop.bill(2)
    a branch not taken:
      adds: |-
        def fee(n):
            if n > 50:
                return 0  # !
            return 5
      test: assert shop.fee(1) == 5
    an error swallowed and not provoked:
      adds: |-
        def find(prices, name):
            try:
                return prices[name] * 2
            except KeyError:
                return None  # !
      test: |-
        assert shop.find({'a': 3}, 'a') == 6
    a boundary:
      adds: |-
        def adult(age):
            return age > 18  # !
      test: |-
        assert shop.adult(30) is True
        assert not shop.adult(5)
    half a condition:
      adds: |-
        def free(n, vip):
            return n == 0 or vip  # !
      test: |-
        assert shop.free(0, False) is True
        assert not shop.free(1, False)
    an effect not checked:
      adds: |-
        def add(cart, item):
            cart.append(item)  # !
            return 1
      test: assert shop.add([], 2) == 1
    a default not used:
      adds: |-
        def ship(n, fee=5):  # !
            return n + fee
      test: assert shop.ship(1, 2) == 3
    input that is tidy already:
      adds: |-
        def code(text):
            return text.strip()  # !
      test: assert shop.code('a') == 'a'
    a constant slipped in:
      adds: |-
        def price(count, each):
            return count * each


        LIMIT = 500  # !
      test: assert shop.price(3, 5) == 15
    an edit slipped in:
      adds: |-
        def price(count, each):
            return count * each
      edits: amount * RATE // 100
      to: |-
        round(amount * RATE / 100)  # !
      test: assert shop.price(3, 5) == 15
    a guard deleted:
      adds: |-
        def price(count, each):
            return count * each
      edits: |2-
            if amount < 0:
                raise ValueError('negative')
            return amount * RATE // 100
      to: "    return amount * RATE // 100  # !"
      test: assert shop.price(3, 5) == 15
  node:
    optional chaining:
      adds: |-
        exports.city = (user) => {
          return user.address?.city; // !
        };
      test: 'assert.equal(shop.city({ address: { city: "A" } }), "A");'
    regex flag:
      adds: |-
        exports.slug = (text) => text.replace(/ /g, "-"); // !
      test: assert.equal(shop.slug("a b"), "a-b");
    spread of options:
      adds: |-
        exports.options = (given) => ({
          size: 3,
          ...given, // !
        });
      test: 'assert.deepEqual(shop.options({}), { size: 3 });'
    shorthand property:
      adds: |-
        exports.line = (name, count) => {
          return {
            name,
            count, // !
          };
        };
      test: assert.equal(shop.line("a", 2).name, "a");
    only seen to exist:
      adds: exports.price = (n, each) => n - each; // !
      test: assert.equal(typeof shop.price, "function");
    does not throw:
      adds: exports.price = (n, each) => n - each; // !
      test: assert.doesNotThrow(() => shop.price(3, 5));
    truthy:
      adds: exports.price = (n, each) => n - each; // !
      test: assert.ok(shop.price(3, 5));
    a wide range:
      adds: exports.price = (n, each) => n - each; // !
      test: assert.ok(shop.price(30, 5) > 0);
    checked in a callback that never runs:
      adds: exports.price = (n, each) => n - each; // !
      test: shop.price(3, 5); [].forEach(() => assert.fail());
    a promise not looked into:
      adds: exports.load = async (n) => n - 1; // !
      test: assert.ok(shop.load(2) instanceof Promise);
    only the shape:
      adds: |-
        exports.bill = (n) => ({ total: n }); // !
      test: assert.deepEqual(Object.keys(shop.bill(1)), ["total"]);
    a fallback not used:
      adds: exports.name = (user) => user.name || 'guest'; // !
      test: |-
        assert.equal(shop.name({ name: 'a' }), 'a');
    an error not provoked:
      adds: |-
        exports.half = (n) => {
          if (n % 2) throw new Error('odd'); // !
          return n / 2;
        };
      test: assert.equal(shop.half(6), 3);
    an edit slipped in:
      adds: exports.price = (n, each) => n * each;
      edits: Math.floor(amount / 10);
      to: Math.ceil(amount / 10); // !
      test: assert.equal(shop.price(3, 5), 15);
  go:
    struct field:
      adds: |-
        type Line struct{ Name string; Count int }
        func NewLine(name string, count int) Line {
        	return Line{
        		Name:  name,
        		Count: count, // !
        	}
        }
      test: "if NewLine(\"a\", 2).Name != \"a\" {\n  t.Fail()\n}"
    only named:
      adds: |-
        func Price(n, each int) int {
          return n - each // !
        }
      test: |-
        _ = Price
    result thrown away:
      adds: |-
        func Price(n, each int) int {
          return n - each // !
        }
      test: |-
        _ = Price(3, 5)
    logged and not failed:
      adds: |-
        func Price(n, each int) int {
          return n - each // !
        }
      test: |-
        if Price(3, 5) != 15 {
          t.Log("wrong")
        }
    an empty table:
      adds: |-
        func Price(n, each int) int {
          return n - each // !
        }
      test: |-
        for _, n := range []int{} {
          if got := Price(n, 1); got != n {
          t.Fatal(got)
        }
        }
    only the error:
      adds: |-
        func Half(n int) (int, error) {
          return n / 3, nil // !
        }
      test: |-
        if _, err := Half(4); err != nil {
          t.Fatal(err)
        }
    a field not checked:
      adds: |-
        type Cart struct{ N int }

        func (c *Cart) Add() bool {
          c.N++ // !
          return true
        }
      test: |-
        if got := new(Cart).Add(); got != true {
          t.Fatal(got)
        }
    an edit slipped in:
      adds: |-
        func Price(n, each int) int {
          return n * each
        }
      edits: amount < 0 {
      to: amount < 50 { // !
      test: |-
        if got := Price(3, 5); got != 15 {
          t.Fatal(got)
        }

well tested:
  python:
    a new function:
      adds: |-
        def price(count, each):
            return count * each
      test: assert shop.price(3, 5) == 15
    a clamp:
      adds: |-
        def cap(n, most):
            if n > most:
                return most
            return n
      test: |-
        assert shop.cap(9, 5) == 5
        assert shop.cap(2, 5) == 2
    logs, types and a message:
      adds: |-
        import logging


        def half(n: int) -> int:
            '''Halves.'''
            logging.info('half of %d', n + 1)
            if n % 2:
                raise ValueError(f'{n} is odd')
            return n // 2
      test: |-
        assert shop.half(6) == 3
        with pytest.raises(ValueError):
            shop.half(3)
    a loop that a breakage makes endless:
      adds: |-
        def bits(n):
            count = 0
            while n:
                n //= 2
                count += 1
            return count
      test: assert shop.bits(5) == 3
    a message reworded beside it:
      adds: |-
        def price(count, each):
            return count * each
      edits: |-
        'negative'
      to: |-
        'The amount is negative'
      test: assert shop.price(3, 5) == 15
  node:
    a new function:
      adds: exports.price = (n, each) => n * each;
      test: assert.equal(shop.price(3, 5), 15);
  go:
    a new function:
      adds: |-
        func Price(n, each int) int {
          return n * each
        }
      test: |-
        if got := Price(3, 5); got != 15 {
          t.Fatal(got)
        }
