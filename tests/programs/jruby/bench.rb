Account = Struct.new(:name, :region, :balance)

class Bench
  REGIONS = %i[north east south west].freeze

  # A new class each time, so that call sites see new receivers and the JIT new methods.
  def rule(unit)
    Class.new do
      class_eval "def fee(account); account.balance % #{unit + 7}; end"
      define_method(:label) { |account| "#{account.name.capitalize}:#{fee(account)}" }
    end.new
  end

  def work(unit)
    random = Random.new(unit)
    accounts = Array.new(2000) do |i|
      Account.new("user#{i}", REGIONS[random.rand(4)], random.rand(100_000))
    end
    pricing = rule(unit)
    accounts.group_by(&:region).sort.map do |region, members|
      richest = members.sort_by { |account| [-account.balance, account.name] }.first(20)
      labels = richest.map { |account| pricing.label(account) }.join(",").gsub(/\d+/) { |n| n.reverse }
      "#{region} #{members.sum { |account| pricing.fee(account) }} #{labels}"
    end.join("\n")
  end
end

Bench.new
