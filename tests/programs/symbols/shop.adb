procedure Shop is
   Sum : Integer := 0 with Volatile;

   procedure Step (N : Integer) with Inline_Always is
   begin
      Sum := N mod 7;
   end Step;

   procedure Total (N : Integer) with No_Inline is
   begin
      for I in 1 .. N loop
         Step (I);
      end loop;
   end Total;

   procedure Total (N : Float) with No_Inline is
   begin
      Sum := Integer (N);
   end Total;
begin
   Total (1000);
   Total (2.0);
end Shop;
